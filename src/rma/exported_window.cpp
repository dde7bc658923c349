#include "rma/exported_window.hpp"

#include <bit>

#include "comm/derivation.hpp"
#include "rma/allocation.hpp"
#include "rma/protocol.hpp"

namespace tutti::rma {
namespace {

int parent_of(int rank) { return (rank - 1) / ExportedWindow::children_per_rank; }
int place_among_siblings(int rank) { return (rank - 1) % ExportedWindow::children_per_rank; }

}  // namespace

ExportedWindow::ExportedWindow(const comm::Communicator& comm, RemoteMemory& network)
    : comm_(comm),
      endpoint_(comm.factory().services().endpoint),
      types_(network),
      transfers_(endpoint_, network) {}

// No rank leaves the agreement before all have entered it, and so have their children's entries.
std::unique_ptr<ExportedWindow> ExportedWindow::open(comm::Communicator& comm,
                                                     RemoteMemory& network, const Extent& own) {
  auto window = std::make_unique<ExportedWindow>(comm, network);
  const std::optional<Entry> entry = window->export_part(network, own);
  window->tell_parent(entry.value_or(Entry()));

  using Words = std::array<Count, sizeof(Entry) / sizeof(Count)>;
  Words root = std::bit_cast<Words>(entry.value_or(Entry()));
  if (comm.rank() != 0) root.fill(std::numeric_limits<Count>::min());
  const Count summary = window->types_.summary();
  std::vector<Count> largest(root.begin(), root.end());
  largest.insert(largest.end(), {entry ? 0 : 1, summary, -summary});
  agree_on_largest(comm, largest);
  const auto verdict = std::span(largest).subspan(root.size());
  if (!entry || verdict[0] != 0 || verdict[1] != -verdict[2]) return nullptr;

  std::copy_n(largest.begin(), root.size(), root.begin());
  window->known_ = {{0, std::bit_cast<Entry>(root)}, {comm.rank(), *entry}};
  return window;
}

std::optional<ExportedWindow::Entry> ExportedWindow::export_part(RemoteMemory& network,
                                                                 const Extent& own) {
  header_export_ = network.export_memory(std::as_writable_bytes(std::span(&header_, 1)));
  if (!header_export_) return {};
  if (own.size == 0) return Entry{own, {}, header_export_->key()};
  part_export_ = network.export_memory({own.base, static_cast<std::size_t>(own.size)});
  if (!part_export_) return {};
  return Entry{own, part_export_->key(), header_export_->key()};
}

void ExportedWindow::close() {
  part_export_.reset();
  header_export_.reset();
}

void ExportedWindow::tell_parent(const Entry& own) {
  const int rank = comm_.rank();
  if (rank != 0) {
    endpoint_.send(comm_.route_to(parent_of(rank), export_tag), SendBuffer::raw(&own, sizeof own));
  }
  Count child = Count{rank} * children_per_rank;
  for (Entry& entry : header_.children) {
    if (++child >= comm_.size()) break;
    endpoint_.receive(comm_.route_from(static_cast<int>(child), export_tag), comm::bytes_of(entry));
  }
}

const ExportedWindow::Entry& ExportedWindow::entry_of(int rank) {
  if (const auto found = known_.find(rank); found != known_.end()) return found->second;
  const int parent = parent_of(rank);
  const Offset offset =
      Offset{offsetof(Header, children)} + place_among_siblings(rank) * Offset{sizeof(Entry)};
  Entry entry;
  NetworkTransfers::Queue queue(parent);
  transfers_.run(queue, {.place = {comm_.group().at(parent), entry_of(parent).header_key, offset},
                         .result = comm::bytes_of(entry)});
  return known_.try_emplace(rank, entry).first->second;
}

}  // namespace tutti::rma
