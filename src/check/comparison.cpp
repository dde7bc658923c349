#include "check/comparison.hpp"

#include <algorithm>
#include <numeric>

#include "collective/operations.hpp"

namespace tutti::check {
namespace {

using collective::Peers;
using collective::ReceiveBlocks;
using collective::SendBlocks;
using collective::Task;

/// No user's tag, which MPI_Comm_create_group meets on, and not that of a session's farewell.
constexpr int forum_tag = -2;

/// The steps that end SplitMix64.
std::uint64_t stirred(std::initializer_list<std::uint64_t> values) {
  std::uint64_t bits = 0;
  for (const std::uint64_t value : values) {
    bits = (bits ^ value) + 0x9e37'79b9'7f4a'7c15;
    bits = (bits ^ bits >> 30) * 0xbf58'476d'1ce4'e5b9;
    bits = (bits ^ bits >> 27) * 0x94d0'49bb'1331'11eb;
    bits ^= bits >> 31;
  }
  return bits;
}

std::uint64_t word(Count number) { return static_cast<std::uint64_t>(number); }

/// Each rank's part of `items`, which has `counts[rank]` for it.
template <class Blocks, class Item>
Blocks parts_of(std::vector<Item>& items, const std::vector<Count>& counts) {
  std::vector<typename Blocks::Buffer> buffers;
  std::span<Item> rest(items);
  for (const Count count : counts) {
    buffers.push_back(Blocks::Buffer::of(rest.first(word(count))));
    rest = rest.subspan(word(count));
  }
  return Blocks::listed(std::move(buffers));
}

}  // namespace

Forum::Forum(collective::Services& services, const comm::Communicator& communicator)
    : members(comm::all_members(communicator)),
      first_peer(members->rank_of(communicator.peer_group().at(0))),
      channel(services, comm::meeting_context(communicator.context(), forum_tag, *members), members,
              members->rank_of(communicator.factory().self())) {}

Comparison::Comparison(Forum& forum, const comm::Communicator& communicator, const Origin& origin,
                       const Terms& terms, const Reporter& reporter)
    : forum_(&forum),
      communicator_(communicator.description()),
      reporter_(reporter),
      own_member_(forum.channel.local().own_rank),
      header_{.origin = origin,
              .call = stirred(
                  {static_cast<std::uint64_t>(terms.kind), static_cast<std::uint64_t>(terms.form)}),
              .given_root = terms.root.value_or(undefined),
              .abstains = terms.root == no_process},
      sent_(blocks_of(terms.sent)),
      expected_(blocks_of(terms.expected)) {
  if (terms.common.type) header_.common = Digest::of(*terms.common.type, terms.common.count);
  if (terms.root) header_.root = *terms.root < 0 ? own_member_ : forum.first_peer + *terms.root;
  if (terms.operation != nullptr) {
    terms.operation->name().copy(header_.operation.data(), header_.operation.size() - 1);
  }
  for (const Count count : terms.counts) header_.counts = stirred({header_.counts, word(count)});
  take_sums();
}

std::vector<Comparison::Block> Comparison::blocks_of(
    const std::vector<Terms::Transfer>& transfers) const {
  std::vector<Block> blocks;
  const datatype::Datatype* type = nullptr;
  Digest element;
  for (const auto& [peer, block] : transfers) {
    if (peer == no_process || block.bytes() == 0) continue;
    if (std::exchange(type, block.type.get()) != block.type.get()) element = Digest::of(*type);
    blocks.push_back({forum_->first_peer + peer, element.repeated(block.count)});
  }
  std::ranges::stable_sort(blocks, {}, &Block::member);
  return blocks;
}

void Comparison::take_sums() {
  sums_.calls.add(header_.call);
  if (!header_.abstains) {
    const std::uint64_t operation = std::hash<std::string_view>()(header_.operation.data());
    sums_.arguments.add(
        stirred({word(header_.root), operation, header_.counts, header_.common.hash()}));
  }
  const auto total = [this](const std::vector<Block>& blocks, bool is_sent) {
    std::uint64_t sum = 0;
    for (std::size_t index = 0, place = 0; index < blocks.size(); ++index) {
      const auto& [member, digest] = blocks[index];
      place = index > 0 && blocks[index - 1].member == member ? place + 1 : 0;
      sum += stirred({word(is_sent ? own_member_ : member), word(is_sent ? member : own_member_),
                      place, digest.hash()});
    }
    return sum;
  };
  sums_.balance = total(sent_, true) - total(expected_, false);
}

// The sums also differ where MPI_PACKED meets another type, so the closer look may find nothing.
// Each barrier keeps the others out of the collective until whoever finds a fault has reported it.
Task Comparison::run(Peers peers, Comparison* self, op::Reducer sum) {
  Sums& sums = self->sums_;
  Task step = collective::allreduce(peers, &sums, &sums, sizeof sums / sizeof sums.balance, sum);
  co_await step;
  if (!sums.calls.is_zero() || !sums.arguments.is_zero()) {
    step = compare_headers(peers, self);
    co_await step;
    step = collective::barrier(peers);
    co_await step;
  }
  if (sums.balance != 0) {
    step = compare_blocks(peers, self);
    co_await step;
    step = collective::barrier(peers);
    co_await step;
  }
}

Task Comparison::compare_headers(Peers peers, Comparison* self) {
  std::vector<Header> headers(word(peers.rank() == 0 ? peers.size() : 0));
  Task step = collective::gather(peers, datatype::SendBuffer::raw(&self->header_, sizeof(Header)),
                                 ReceiveBlocks::raw(headers.data(), sizeof(Header)), 0);
  co_await step;
  // Packed data fits any other, so the others are held against a rank that has none.
  const auto is_telling = [](const Header& header) {
    return !header.abstains && !header.common.has_packed();
  };
  const auto model = std::ranges::find_if(headers, is_telling);
  const auto first =
      model != headers.end() ? model : std::ranges::find(headers, false, &Header::abstains);
  const int reference = first == headers.end() ? 0 : static_cast<int>(first - headers.begin());
  for (int member = 0; member < std::ssize(headers); ++member) {
    const auto [low, high] = std::minmax(reference, member);
    self->check_alike(low, headers[low], high, headers[high]);
  }
}

void Comparison::check_alike(int member, const Header& header, int other_member,
                             const Header& other) const {
  const auto refuse = [&](std::string_view fault, auto detail) {
    const auto party = [&](int index, const Header& own) {
      return Party{world_rank(index),
                   fmt::format("calls {} on {}{}", own.origin.call(), communicator_, detail(own)),
                   own.origin.site};
    };
    reporter_.end_job(fault, {party(member, header), party(other_member, other)});
  };
  if (header.call != other.call) {
    refuse("the ranks call different collectives, or in a different order",
           [](const Header& /*own*/) { return ""; });
  }
  if (header.abstains || other.abstains) return;
  if (header.root != other.root) {
    refuse("the ranks disagree on the root of a collective", [this](const Header& own) {
      const int rank = world_rank(own.root);
      if (own.given_root == root_is_here) return std::string(" with root MPI_ROOT");
      return fmt::format(" with root {}{}", own.given_root,
                         rank == own.given_root ? "" : fmt::format(", which is rank {}", rank));
    });
  }
  if (header.operation != other.operation) {
    refuse("the ranks disagree on the operation of a reduction",
           [](const Header& own) { return fmt::format(" with {}", own.operation.data()); });
  }
  if (header.counts != other.counts) {
    refuse("the ranks disagree on the counts of a collective",
           [&](const Header& own) { return &own == &other ? " with other recvcounts" : ""; });
  }
  if (!header.common.matches(other.common)) {
    refuse("the ranks disagree on the count or the type in a collective",
           [](const Header& own) { return fmt::format(" with {}", own.common.text()); });
  }
}

Task Comparison::compare_blocks(Peers peers, Comparison* self) {
  std::vector<Count> counts(word(peers.size()));
  std::vector<Parcel> parcels;
  std::size_t next = 0;
  for (int member = 0; member < peers.size(); ++member) {
    const std::size_t before = parcels.size();
    for (; next < self->sent_.size() && self->sent_[next].member == member; ++next) {
      parcels.push_back({self->header_.origin, self->sent_[next].digest});
    }
    counts[member] = static_cast<Count>(parcels.size() - before);
  }
  std::vector<Count> arriving(counts.size());
  Task step = collective::alltoall(peers, SendBlocks::raw(counts.data(), sizeof(Count)),
                                   ReceiveBlocks::raw(arriving.data(), sizeof(Count)));
  co_await step;
  std::vector<Parcel> arrived(word(std::reduce(arriving.begin(), arriving.end())));
  step = collective::alltoallv(peers, parts_of<SendBlocks>(parcels, counts),
                               parts_of<ReceiveBlocks>(arrived, arriving));
  co_await step;
  self->check_parcels(arrived, arriving);
}

void Comparison::check_parcels(std::span<const Parcel> parcels,
                               std::span<const Count> counts) const {
  std::span<const Block> expected(expected_);
  for (int member = 0; member < std::ssize(counts); ++member) {
    std::span<const Parcel> own = parcels.first(word(counts[member]));
    parcels = parcels.subspan(own.size());
    const Origin origin = own.empty() ? Origin(header_.origin.call(), {}) : own.front().origin;
    while (!own.empty() || (!expected.empty() && expected.front().member == member)) {
      const bool is_expected = !expected.empty() && expected.front().member == member;
      const Digest sent = own.empty() ? Digest() : own.front().digest;
      const Digest wanted = is_expected ? expected.front().digest : Digest();
      if (!sent.matches(wanted)) {
        reporter_.end_job("the ranks disagree on the count or the type in a collective",
                          {{world_rank(member),
                            fmt::format("sends {} to rank {} in {} on {}", sent.text(),
                                        reporter_.own_rank(), origin.call(), communicator_),
                            origin.site},
                           {reporter_.own_rank(),
                            fmt::format("expects {} from rank {} in {}", wanted.text(),
                                        world_rank(member), header_.origin.call()),
                            header_.origin.site}});
      }
      own = own.subspan(1);
      expected = expected.subspan(1);
    }
  }
}

}  // namespace tutti::check
