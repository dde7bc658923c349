// How the ranks of a Neighbourhood find each other.

#include <algorithm>

#include "rma/allocation.hpp"
#include "rma/neighbourhood.hpp"

namespace tutti::rma {
namespace {

/// On a larger node, a part is mapped at its first use, and reached by a longer path.
constexpr Count most_parts_mapped_at_once = 32;

bool any_rank(comm::Communicator& comm, bool holds) {
  Count found = holds ? 1 : 0;
  agree_on_largest(comm, {&found, 1});
  return found != 0;
}

}  // namespace

// A rank asks the kernel only about the next. If another pair fails, its operations are all
// offered.
std::unique_ptr<Neighbourhood> Neighbourhood::open(comm::Communicator& comm, Memory& memory,
                                                   std::span<const int> members) {
  auto made = std::make_unique<Neighbourhood>(comm, memory, std::ssize(members));
  const bool has_neighbours = members.size() > 1;
  enum Obstacle { unreachable, unlisted, unmappable };
  std::array<Count, 3> obstacles{};
  if (has_neighbours) {
    const auto next = std::ranges::upper_bound(members, comm.rank());
    obstacles[unreachable] = made->can_reach(next == members.end() ? members[0] : *next) ? 0 : 1;
    obstacles[unlisted] = made->own_ == nullptr ? 1 : 0;
    const bool is_mappable =
        made->own_ != nullptr && memory.flavour() != Flavour::dynamic &&
        made->endpoint_.platform().process_memory != nullptr &&
        (memory.own().size == 0 || made->own_->key != platform::MemoryKey::none);
    obstacles[unmappable] = is_mappable && std::ssize(members) <= most_parts_mapped_at_once ? 0 : 1;
  }
  agree_on_largest(comm, obstacles);
  const bool is_mapped = obstacles[unmappable] == 0 && made->map_parts(members);
  if (!is_mapped && obstacles[unreachable] != 0) return nullptr;
  if (obstacles[unlisted] != 0 && !made->list_in_region(has_neighbours)) return nullptr;
  if (!has_neighbours) return nullptr;
  memory.share_own_part(made->own_->control, made->own_->attachments);
  return made;
}

Neighbourhood::Neighbourhood(comm::Communicator& comm, Memory& memory, Count member_count)
    : comm_(comm),
      endpoint_(comm.factory().services().endpoint),
      memory_(memory),
      has_fence_(member_count == comm.size()) {
  if (member_count == 1) return;
  shared_.mailbox = Mailbox::of(endpoint_);
  own_ = shared_.mailbox->add_listing(comm.context());
  if (own_ != nullptr) describe_part();
}

Neighbourhood::~Neighbourhood() {
  if (linked()) unlink();
  if (own_ != nullptr && !region_) shared_.mailbox->remove_listing(*own_);
}

void Neighbourhood::describe_part() {
  const Extent& part = memory_.own();
  own_->part = part;
  const platform::ProcessMemory* heap = endpoint_.platform().process_memory;
  if (heap != nullptr && part.size > 0) own_->key = heap->key_of(part.base, part.size);
}

bool Neighbourhood::can_reach(int rank) const {
  platform::ProcessMemory* kernel = endpoint_.platform().process_memory;
  const platform::Presence& other = memory_.node().presence(node_rank_of(rank));
  return kernel != nullptr && endpoint_.settings().single_copy &&
         other.has_card.load(std::memory_order_acquire) && kernel->can_reach(other.card);
}

/// Collective.
bool Neighbourhood::list_in_region(bool has_neighbours) {
  if (own_ != nullptr) shared_.mailbox->remove_listing(*std::exchange(own_, nullptr));
  try {
    const Memory::Wish wish{sizeof(Listing), 1, alignof(Listing), false};
    region_ = std::make_unique<Memory>(comm_, Flavour::allocated, wish);
  } catch (const Error& error) {
    if (error.error_class() != ErrorClass::no_mem) throw;
    return false;
  }
  if (region_->is_private()) return false;
  if (has_neighbours) {
    own_ = new (region_->own().base) Listing;
    describe_part();
  }
  // No rank may go on before all listings are written.
  return !any_rank(comm_, false);
}

/// Collective. Makes each part a Segment, unless some rank cannot.
bool Neighbourhood::map_parts(std::span<const int> members) {
  std::vector<Segment> segments;
  bool has_failed = false;
  for (const int rank : members) {
    if (own_ == nullptr) break;
    const Neighbour other = find(rank);
    Extent part = other.listing.part;
    if (rank != comm_.rank() && part.size > 0) {
      part.base = endpoint_.platform().process_memory->map(other.presence.card, other.listing.key);
      has_failed |= part.base == nullptr;
    }
    segments.push_back({part, &other.listing.control, {}, rank});
  }
  if (any_rank(comm_, has_failed)) return false;
  if (own_ != nullptr) memory_.adopt_segments(std::move(segments), comm_.rank());
  has_fence_ = false;
  return true;
}

Neighbour Neighbourhood::find(int rank) {
  const int node_rank = node_rank_of(rank);
  WindowArea& area = shared_.mailbox->area(node_rank);
  Listing& listing = region_ ? *reinterpret_cast<Listing*>(region_->find(rank)->base)
                             : Mailbox::find_listing(area, comm_.context());
  return {rank, listing, area, area.slots, memory_.node().presence(node_rank)};
}

}  // namespace tutti::rma
