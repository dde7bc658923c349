// In round r an aggregator handles block r of its domain. Each rank that has bytes there sends it a
// Notice and an outline, and the data then travels straight between the user's buffer and its place
// in the block. A rank skips the rounds that do not concern it, so holes cost nothing, and no round
// waits for all ranks. None can wait for ever, as every rank takes its rounds in ascending order.

#include "io/two_phase.hpp"

#include <algorithm>
#include <limits>
#include <vector>

#include "collective/operations.hpp"
#include "comm/derivation.hpp"
#include "io/coverage.hpp"
#include "io/outline.hpp"

namespace tutti::io {
namespace {

using collective::Batch;
using comm::bytes_of;

struct Notice {
  Count next_round;  ///< Between these two ranks.
  Count outline_length;
};

/// This rank's business with one aggregator.
struct Errand {
  int aggregator;
  Count round;
  Movement rest;
  // For the current round:
  Notice notice{};
  std::vector<Count> outline{};
  ReceiveBuffer memory{};
};

/// A rank that has bytes in this one's domain.
struct Client {
  int rank;
  Notice notice;
  std::vector<Count> outline{};
};

/// One rank's state, as a client and as an aggregator.
class Exchange {
 public:
  Exchange(Peers peers, Share& share, Stretch stretch)
      : peers_(peers), share_(share), domains_(share.hints, stretch) {
    const Movement& all = share.movement;
    for (Count done = 0; done < all.region.bytes();) {
      const Region rest = all.region.after(done);
      const Region part = rest.before(domains_.end_of_domain(rest.start()));
      const int aggregator =
          share.members.spread(domains_.domain_of(rest.start()), share.hints.aggregators);
      errands_.push_back({aggregator, domains_.round_of(part), all.window(done, part.bytes())});
      done += part.bytes();
    }
  }

  bool writing() const { return share_.movement.direction == Direction::write; }

  /// For each rank, the first round in which this one needs it.
  std::vector<Count> first_rounds() const {
    std::vector<Count> rounds(static_cast<std::size_t>(peers_.size()), no_round);
    for (const Errand& errand : errands_) {
      rounds[static_cast<std::size_t>(errand.aggregator)] = errand.round;
    }
    return rounds;
  }

  void admit_clients(const std::vector<Count>& first_rounds) {
    for (int rank = 0; const Count round : first_rounds) {
      if (round != no_round) clients_.push_back({rank, {round, 0}});
      ++rank;
    }
    if (!clients_.empty()) image_ = Scratch(peers_.pool(), domains_.block_bytes());
  }

  /// Finds who has business in this rank's next round. False if there is none.
  bool begin_round() {
    Count round = no_round;
    for (const Errand& errand : errands_) round = std::min(round, errand.round);
    for (const Client& client : clients_) round = std::min(round, client.notice.next_round);
    due_errands_.clear();
    due_clients_.clear();
    for (Errand& errand : errands_) {
      if (errand.round == round) due_errands_.push_back(&errand);
    }
    for (Client& client : clients_) {
      if (client.notice.next_round == round) due_clients_.push_back(&client);
    }
    return round != no_round;
  }

  void announce(Batch& batch) {
    for (Errand* errand : due_errands_) {
      Movement& rest = errand->rest;
      const Region part = rest.region.before(domains_.end_of_block(rest.region.start()));
      errand->outline = outline_of(part);
      errand->memory = rest.memory.window(0, part.bytes());
      rest = rest.window(part.bytes(), rest.region.bytes() - part.bytes());
      errand->round = domains_.round_of(rest.region);
      errand->notice = {errand->round, std::ssize(errand->outline)};
      batch.send(errand->aggregator, bytes_of(errand->notice));
      batch.send(errand->aggregator, ReceiveBuffer::of(std::span(errand->outline)));
      if (errand->aggregator == peers_.rank()) {
        own_memory_ = errand->memory;
      } else if (writing()) {
        batch.send(errand->aggregator, errand->memory);
      }
    }
  }

  void receive_notices(Batch& batch) {
    for (Client* client : due_clients_) batch.receive(client->rank, bytes_of(client->notice));
  }

  void receive_outlines(Batch& batch) {
    for (Client* client : due_clients_) {
      client->outline.resize(static_cast<std::size_t>(client->notice.outline_length));
      batch.receive(client->rank, ReceiveBuffer::of(std::span(client->outline)));
    }
  }

  void read_outlines() {
    regions_.clear();
    used_ = {std::numeric_limits<Offset>::max(), 0};
    for (Client* client : due_clients_) {
      const Region& region = regions_.emplace_back(std::exchange(client->outline, {})).region();
      used_ = {std::min(used_.start, region.start()), std::max(used_.end, region.end())};
    }
  }

  /// Follows `receive_outlines`, as an aggregator sends its data after its own outlines.
  void receive_read_data(Batch& batch) {
    for (const Errand* errand : due_errands_) {
      if (errand->aggregator != peers_.rank()) batch.receive(errand->aggregator, errand->memory);
    }
  }

  /// Fills the block from the clients, or hands it out to them.
  void serve_clients(Batch& batch) {
    ReceiveBuffer own_place;
    for (std::size_t index = 0; index < regions_.size(); ++index) {
      const int rank = due_clients_[index]->rank;
      const ReceiveBuffer place = regions_[index].region().inside(image_.data(), used_.start);
      if (rank == peers_.rank()) {
        own_place = place;
      } else if (writing()) {
        batch.receive(rank, place);
      } else {
        batch.send(rank, place);
      }
    }
    if (own_place.bytes == 0) return;
    writing() ? datatype::copy(own_memory_, own_place) : datatype::copy(own_place, own_memory_);
  }

  /// After a failure the rounds go on without the file, so that no rank is left waiting.
  void access_file() {
    if (used_.is_empty()) return;
    share_.failure.attempt([this] { writing() ? write_block() : read_block(); });
    // What the block held before is not for the users to see.
    if (share_.failure && !writing()) std::fill_n(image_.data(), image_.size(), std::byte{});
  }

 private:
  ReceiveBuffer image_of(Offset offset, Count bytes) const {
    return ReceiveBuffer::raw(image_.data() + (offset - used_.start), bytes);
  }

  void read_block() {
    const ReceiveBuffer image = image_of(used_.start, used_.end - used_.start);
    if (share_.storage.transfer(Direction::read, used_.start, image) < image.bytes) {
      fail(ErrorClass::io, "'{}' became shorter while it was read", share_.storage.name());
    }
  }

  /// Leaves the bytes that no rank has sent alone.
  void write_block() {
    coverage_.clear(used_.start, used_.end);
    for (const OutlinedRegion& outlined : regions_) coverage_.add(outlined.region());
    if (share_.storage.is_uncached()) {
      return share_.storage.write_together([&](const auto& visit) {
        coverage_.for_each_run([&](Offset offset, Count bytes) {
          visit(offset, image_of(offset, bytes).address, bytes);
        });
      });
    }
    Count runs = 0;
    coverage_.for_each_run([&](Offset /*offset*/, Count /*bytes*/) { ++runs; });
    std::unique_ptr<platform::Mapping> mapping;
    if (mapping_pays(share_.hints, runs, used_.end - used_.start)) {
      mapping = share_.storage.try_map(used_.start, used_.end, *image_of(used_.end - 1, 1).address);
    }
    coverage_.for_each_run([&](Offset offset, Count bytes) {
      if (mapping) {
        datatype::pack(image_of(offset, bytes), mapping->data() + (offset - used_.start));
      } else {
        share_.storage.transfer(Direction::write, offset, image_of(offset, bytes));
      }
    });
  }

  Peers peers_;
  Share& share_;
  Domains domains_;
  std::vector<Errand> errands_;
  std::vector<Client> clients_;
  Scratch image_;  ///< Of the file, from `used_.start` on.
  Coverage coverage_;

  // For the current round:
  std::vector<Errand*> due_errands_;
  std::vector<Client*> due_clients_;
  std::vector<OutlinedRegion> regions_;  ///< Of the due clients.
  Stretch used_;
  ReceiveBuffer own_memory_;
};

Task find_clients(Peers peers, Exchange* exchange) {
  const std::vector<Count> told = exchange->first_rounds();
  std::vector<Count> heard(told.size());
  Task step = alltoall(peers, collective::SendBlocks::raw(told.data(), sizeof(Count)),
                       collective::ReceiveBlocks::raw(heard.data(), sizeof(Count)));
  co_await step;
  exchange->admit_clients(heard);
}

Task run_rounds(Peers peers, Exchange* exchange) {
  Batch as_client(peers);
  Batch as_aggregator(peers);
  while (exchange->begin_round()) {
    exchange->announce(as_client);
    exchange->receive_notices(as_aggregator);
    co_await as_aggregator;
    exchange->receive_outlines(as_aggregator);
    co_await as_aggregator;
    exchange->read_outlines();
    if (!exchange->writing()) {
      exchange->receive_read_data(as_client);
      exchange->access_file();
    }
    exchange->serve_clients(as_aggregator);
    co_await as_aggregator;
    // Other aggregators would have to wait for this rank's data while it is in the kernel.
    co_await as_client;
    if (exchange->writing()) exchange->access_file();
  }
}

/// Cuts a read short at the end of the file, which one rank looks up for all.
Task stop_at_end(Peers peers, Share* share, Stretch* stretch) {
  Count size = 0;
  if (peers.rank() == 0) share->failure.attempt([&] { size = share->storage.size(); });
  Task step = bcast(peers, bytes_of(size), 0);
  co_await step;
  stretch->end = std::min(stretch->end, size);
  share->movement = share->movement.window(0, share->movement.region.before(size).bytes());
}

}  // namespace

Task move_in_two_phases(Peers peers, Share* share, Stretch stretch) {
  Task step;
  if (share->movement.direction == Direction::read) {
    step = stop_at_end(peers, share, &stretch);
    co_await step;
  }
  if (!stretch.is_empty()) {
    Exchange exchange(peers, *share, stretch);
    step = find_clients(peers, &exchange);
    co_await step;
    step = run_rounds(peers, &exchange);
    co_await step;
  }
  step = share->members.share(peers, &share->failure, {});
  co_await step;
  if (!share->failure) share->moved = share->movement.region.bytes();
}

}  // namespace tutti::io
