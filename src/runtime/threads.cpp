// The Rank's locks, and the tables of its endpoints.

#include "io/file.hpp"
#include "rma/window.hpp"
#include "runtime/rank.hpp"
#include "runtime/session.hpp"

namespace tutti::runtime {

void Rank::require_locking() {
  locking_required_ = true;
  if (engine_) update_locking();
}

void Rank::update_locking() {
  if (observer_ != nullptr) {
    observer_->on_start(locking_required_ || thread_level_ > ThreadLevel::funneled,
                        locking_required_);
  }
  const bool is_plain = is_active() && observer_ == nullptr && !is_inspected_;
  unshared_ = is_plain && !locking_required_;
  if (!locking_required_) return;
  if (!threaded_) share_objects();
  endpoints().enable_threads();
  // A tool's callback may run in any poll, and call MPI there.
  if (tools_) endpoints().pin_all();
  const bool has_endpoint_locks = is_plain && !tools_;
  factory().set_spreading(has_endpoint_locks && thread_level_ == ThreadLevel::multiple);
  // Last, as other threads' calls now take another lock than the caller may hold.
  threaded_ = true;
  has_endpoint_locks_ = has_endpoint_locks;
}

/// Prepares for calls that hold one endpoint's lock. They use datatypes and operations, which
/// belong to no endpoint, and they may drop the last reference to anything.
void Rank::share_objects() {
  const auto share = [this]<class T>(Registry<T>& objects) {
    constexpr bool is_used_everywhere =
        std::is_same_v<T, datatype::Datatype> || std::is_same_v<T, op::Operation>;
    objects.table().share(endpoints().lock().releases(), is_used_everywhere);
    for (unsigned row = 1; is_used_everywhere && row < Registry<T>::rows; ++row) {
      if (const T* object = predefined<T>(row)) object->share();
    }
  };
  std::apply([&](auto&... registries) { (share(registries), ...); }, registries_);
  share(first_handles_.requests);
}

EndpointHandles& Rank::note_endpoint(const comm::Communicator& communicator) {
  message::Endpoint& endpoint = communicator.endpoint();
  const int index = endpoint.index();
  std::atomic<std::uint8_t>& hint = hint_for(communicator.handle());
  if (hint != index) hint = static_cast<std::uint8_t>(index);
  if (handles_at(index).index != index) {
    handles_[index] =
        further_handles_.emplace_back(std::make_unique<EndpointHandles>(endpoint)).get();
  }
  return handles_at(index);
}

message::Request* Rank::find_request(std::uintptr_t bits) {
  return handles_at(EndpointHandles::index_in(bits)).requests.find(bits);
}

Count Rank::held_requests() {
  const auto count = [](EndpointHandles& handles) {
    return std::ssize(handles.requests.table().held_objects()) - handles.finished_sends.size() -
           handles.receives.size();
  };
  Count requests = count(first_handles_);
  for (const auto& handles : further_handles_) requests += count(*handles);
  return requests;
}

Rank::Lock::Lock(Rank& rank, bool needed) : rank_(rank) {
  if (!needed) return;
  if (!rank.threaded_) {
    rank.surroundings_.lock();
    owner_ = Owner::surroundings;
    if (!rank.threaded_) return;
    // MPI_Init_thread was running meanwhile.
    rank.surroundings_.unlock();
  }
  rank.endpoints().lock().lock();
  owner_ = Owner::endpoints;
}

void Rank::Lock::renew() {
  if (owner_ == Owner::endpoints || !rank_.threaded_) return;
  rank_.endpoints().lock().lock();
  if (std::exchange(owner_, Owner::endpoints) == Owner::surroundings) rank_.surroundings_.unlock();
}

Rank::Lock::~Lock() {
  if (owner_ == Owner::endpoints) rank_.endpoints().lock().unlock();
  if (owner_ == Owner::surroundings) rank_.surroundings_.unlock();
}

}  // namespace tutti::runtime
