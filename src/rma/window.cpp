#include "rma/window.hpp"

#include "collective/operations.hpp"
#include "comm/derivation.hpp"
#include "platform/transport.hpp"
#include "rma/allocation.hpp"
#include "rma/message_target.hpp"
#include "rma/neighbour_target.hpp"
#include "rma/network_target.hpp"

namespace tutti::rma {

Window::Window(comm::Communicator& parent, Flavour flavour, Extent own, const comm::Info* info,
               Ref<const comm::ErrorHandler> error_handler, Leniency leniency)
    : ErrorOwner(comm::OwnerKind::window, std::move(error_handler)),
      size_(parent.size()),
      endpoint_(parent.factory().services().endpoint),
      flavour_(flavour),
      opens_eagerly_(flavour == Flavour::shared),
      leniency_(leniency),
      hints_(info) {
  comm_ = comm::derive(parent, agree_on_context(parent, collective::Kind::win_create),
                       parent.membership());
  const bool contiguous = flavour == Flavour::shared && !hints_.allows_gaps();
  const std::vector<int> members = ranks_on_own_node(*comm_);
  const bool has_neighbours = members.size() > 1;
  std::array<Count, 7> largest{own.size,
                               -own.size,
                               own.unit,
                               -own.unit,
                               hints_.alignment(),
                               contiguous ? 1 : 0,
                               has_neighbours ? 1 : 0};
  agree_on_largest(*comm_, largest);
  is_uniform_ =
      flavour != Flavour::dynamic && largest[0] == -largest[1] && largest[2] == -largest[3];
  if (flavour == Flavour::allocated || flavour == Flavour::shared) {
    memory_.emplace(*comm_, flavour, Memory::Wish{own.size, own.unit, largest[4], largest[5] != 0});
  } else {
    memory_.emplace(*comm_, flavour, own);
  }
  own_ = memory_->own();
  if (largest[6] != 0 && memory_->is_private()) {
    neighbourhood_ = Neighbourhood::open(*comm_, *memory_, members);
  }
  near_targets_.resize(memory_->segments().size());
  dispatcher_.emplace(*comm_);
  // A receive that is always posted would keep the rank's other messages off their fastest path.
  if ((neighbourhood_ ? std::ssize(members) : std::ssize(memory_->segments())) == size_) return;
  service_.emplace(*comm_, *memory_);
  export_to_network();
  choose_fence(largest[6] != 0);
}

Window::~Window() = default;

// Each condition is the same on all ranks.
void Window::export_to_network() {
  if ((flavour_ != Flavour::created && flavour_ != Flavour::allocated) || group().spans_jobs())
    return;
  platform::Transport* transport = endpoint_.peers().network();
  if (RemoteMemory* network = transport != nullptr ? transport->remote_memory() : nullptr) {
    exported_ = ExportedWindow::open(*comm_, *network, own_);
  }
}

// After the barrier no origin needs this rank, as each has had all its answers.
void Window::free() {
  freed_ = true;
  flush_targets(Completion::remote);
  run(comm_->channel(), collective::Kind::win_free,
      [](collective::Peers peers) { return collective::barrier(peers); });
  endpoint_.progress().wait_until([&] { return !service_ || service_->is_idle(); });
  recent_target_ = nullptr;
  near_targets_.clear();
  far_targets_.clear();
  service_.reset();
  if (exported_) exported_->close();
  const std::unique_ptr<Neighbourhood> neighbourhood = std::move(neighbourhood_);
  memory_.reset();
  if (neighbourhood) neighbourhood->report_fault();
  report_fault();
}

void Window::find_target(int rank) {
  Segment* segment = memory_->find(rank);
  std::unique_ptr<Target>& known =
      segment != nullptr
          ? near_targets_[static_cast<std::size_t>(segment - memory_->segments().data())]
          : far_targets_[rank];
  if (!known) known = make_target(rank, segment);
  recent_target_ = known.get();
}

/// Whether the rank and this one reach each other with no Service.
bool Window::is_on_node(int rank) {
  return memory_->find(rank) != nullptr || (neighbourhood_ && neighbourhood_->includes(rank));
}

std::unique_ptr<Target> Window::make_target(int rank, Segment* segment) {
  std::unique_ptr<Target> target;
  const bool on_node = is_on_node(rank);
  if (!on_node) {
    target = std::make_unique<MessageTarget>(rank, *dispatcher_, *memory_, is_uniform_);
  } else if (segment == nullptr) {
    target = std::make_unique<NeighbourTarget>(rank, *neighbourhood_, *memory_, direct_);
  } else {
    // The short paths use atomic instructions all over the zone, whatever type the network has.
    const bool uses_zone = memory_->has_atomic_zones() && !exported_;
    target = std::make_unique<DirectTarget>(*comm_, *memory_, *segment, direct_, uses_zone);
  }
  if (!exported_) return target;
  return std::make_unique<NetworkTarget>(*exported_, *memory_, segment, on_node, std::move(target));
}

void Window::flush_targets(Completion completion) {
  if (service_) dispatcher_->flush_all(completion);
  if (neighbourhood_) neighbourhood_->flush_all(completion);
  if (exported_) exported_->transfers().flush_all(completion);
}

void Window::report_fault() {
  dispatcher_->report_fault();
  if (neighbourhood_) neighbourhood_->report_fault();
  if (exported_) exported_->transfers().report_fault();
}

Extent Window::shared_query(int rank) {
  require_flavour(false);
  // Whoever has the address of an allocated part may use it as that of a shared one.
  if (flavour_ == Flavour::allocated && memory_->segments().size() > 1) opens_eagerly_ = true;
  return memory_->mapped_part(rank);
}

void Window::attach(void* base, Count size) {
  require_flavour(true);
  memory_->attach(static_cast<std::byte*>(base), size, leniency_);
}

void Window::detach(const void* base) {
  require_flavour(true);
  memory_->detach(static_cast<const std::byte*>(base), leniency_);
}

void Window::require_flavour(bool dynamic) const {
  if ((flavour_ == Flavour::dynamic) == dynamic) return;
  fail(ErrorClass::rma_flavor, "win {} from MPI_Win_create_dynamic",
       dynamic ? "must come" : "must not come");
}

// Even to find out that nothing is under way takes a good part of the time of a flush.
void Window::poll_after_flushes() {
  flushes_until_poll_ = service_ || (neighbourhood_ && memory_->segments().size() == 1) ? 1 : 16;
  keep_pace(flushes_until_poll_);
}

// A poll would send what is gathering, one operation at a time.
void Window::pace_request() {
  if (dispatcher_->is_idle() && (!neighbourhood_ || neighbourhood_->is_idle())) keep_pace(1);
}

void Window::keep_pace(Count cost) {
  if (neighbourhood_) neighbourhood_->serve();
  direct_.patience -= cost;
  if (direct_.patience >= 0) return endpoint_.progress().keep_moving();
  direct_.patience = full_patience;
  endpoint_.progress().test([] { return false; });
}

}  // namespace tutti::rma
