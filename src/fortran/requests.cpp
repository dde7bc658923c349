#include "fortran/requests.hpp"

#include <atomic>
#include <mutex>
#include <unordered_map>
#include <utility>

namespace tutti::fortran {
namespace {

struct Entrusted {
  Copies copies;
  bool active = false;
};

/// The requests that have copies. Most programs have none, and pay only for reading `count`.
/// A request is used by one thread at a time, so the lock covers the table and not its entries.
class EntrustedTable {
 public:
  static bool is_empty() { return count.load(std::memory_order_relaxed) == 0; }

  static Entrusted* find(int request) {
    const std::lock_guard lock(mutex);
    const auto found = entries().find(request);
    return found == entries().end() ? nullptr : found->second;
  }

  /// Sets or, for null, removes the request's entry. Returns the one that it had.
  static Entrusted* exchange(int request, Entrusted* entry) {
    const std::lock_guard lock(mutex);
    Entrusted* old = std::exchange(entries()[request], entry);
    if (entry == nullptr) entries().erase(request);
    count.store(entries().size(), std::memory_order_relaxed);
    return old;
  }

 private:
  static std::unordered_map<int, Entrusted*>& entries() {
    static auto* const only = new std::unordered_map<int, Entrusted*>;
    return *only;
  }

  static inline std::mutex mutex;
  static inline std::atomic<std::size_t> count;
};

/// Copies out, once, if the operation has ended.
void settle(Entrusted& entry, MPI_Request request) {
  if (!entry.active) return;
  // A persistent request looks the same before and after.
  int complete = 1;
  if (request != MPI_REQUEST_NULL) PMPI_Request_get_status(request, &complete, MPI_STATUS_IGNORE);
  if (complete == 0) return;
  entry.copies.copy_out();
  entry.active = false;
}

}  // namespace

void* Copies::add(const Section& section, bool written) {
  char* packed = new char[static_cast<std::size_t>(section.bytes())];
  section.gather(packed);
  copies_[count_++] = new Copy{section, written, packed};
  return packed;
}

void Copies::copy_in() const {
  for (int index = 0; index < count_; ++index) {
    copies_[index]->section.gather(copies_[index]->packed);
  }
}

void Copies::copy_out() const {
  for (int index = 0; index < count_; ++index) {
    if (copies_[index]->written) copies_[index]->section.scatter(copies_[index]->packed);
  }
}

void Copies::entrust_to(int request, bool active) {
  auto* entry = new Entrusted{.active = active};
  std::swap(entry->copies.copies_, copies_);
  std::swap(entry->copies.count_, count_);
  delete EntrustedTable::exchange(request, entry);
}

Requests::~Requests() {
  if (!completing_ || EntrustedTable::is_empty()) return;
  for (std::size_t index = 0; index < handles_.size(); ++index) {
    Entrusted* entry = EntrustedTable::find(integers_[index]);
    if (entry == nullptr) continue;
    settle(*entry, handles_[index]);
    if (handles_[index] == MPI_REQUEST_NULL) {
      delete EntrustedTable::exchange(integers_[index], nullptr);
    }
  }
}

MPI_Request* Requests::started() {
  completing_ = false;
  for (std::size_t index = 0; !EntrustedTable::is_empty() && index < handles_.size(); ++index) {
    Entrusted* entry = EntrustedTable::find(integers_[index]);
    if (entry == nullptr || entry->active) continue;
    entry->copies.copy_in();
    entry->active = true;
  }
  return handles_.data();
}

MPI_Request* Requests::given_up() {
  completing_ = false;
  if (EntrustedTable::is_empty()) return handles_.data();
  if (Entrusted* entry = EntrustedTable::exchange(*integers_, nullptr)) {
    settle(*entry, handles_[0]);
    // Nothing will tell when an active operation has finished with its copies, so they stay.
    if (!entry->active) delete entry;
  }
  return handles_.data();
}

}  // namespace tutti::fortran
