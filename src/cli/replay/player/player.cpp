#include "cli/replay/player/player.hpp"

#include <algorithm>
#include <ctime>
#include <utility>

#include "base/error.hpp"
#include "tutti/simulation.h"

namespace tutti::player {
namespace {

constexpr Count nanoseconds_per_second = 1'000'000'000;
/// Slots are given out from the lowest, though threads may first use them in another order.
constexpr Count most_skipped_slots = 1 << 16;

template <class Entry>
Entry& entry_at(std::vector<Entry>& table, Count slot) {
  if (slot < 0 || slot > std::ssize(table) + most_skipped_slots) {
    replay::refuse_damage("a handle is out of range");
  }
  if (slot >= std::ssize(table)) table.resize(static_cast<std::size_t>(slot) + 1);
  return table[static_cast<std::size_t>(slot)];
}

void skip_final_barrier() {
  MPI_Info info = MPI_INFO_NULL;
  MPI_Info_create(&info);
  MPI_Info_set(info, "tutti_final_barrier", "false");
  MPI_Comm_set_info(MPI_COMM_WORLD, info);
  MPI_Info_free(&info);
}

}  // namespace

int to_int(Count number) {
  if (!std::in_range<int>(number)) replay::refuse_damage("a number is too large");
  return static_cast<int>(number);
}

int to_rank(Count rank) {
  switch (rank) {
    case replay::wildcard: return MPI_ANY_SOURCE;
    case replay::nobody: return MPI_PROC_NULL;
    case replay::own_root: return MPI_ROOT;
    default: return to_int(rank);
  }
}

int to_tag(Count tag) { return tag == replay::wildcard ? MPI_ANY_TAG : to_int(tag); }

std::vector<int> to_ints(const std::vector<Count>& numbers) {
  std::vector<int> ints(numbers.size());
  std::ranges::transform(numbers, ints.begin(), to_int);
  return ints;
}

// A stream names its peers by the ranks that were recorded. So the topology is reordered before
// anything else, and each process plays the stream of the place that it gets.
int Player::take_place() {
  MPI_Comm world = MPI_COMM_WORLD;
  int rank = 0;
  int size = 0;
  MPI_Comm_rank(world, &rank);
  MPI_Comm_size(world, &size);
  if (size != shared_.trace.ranks()) {
    fail(ErrorClass::arg, "the trace has {} ranks, and the job {}", shared_.trace.ranks(), size);
  }
  std::string_view events = shared_.reorders ? shared_.trace.stream(rank).events : "";
  for (Event event; !events.empty();) {
    replay::take_event(events, event);
    if (!replay::is_topology_of_all(event)) continue;
    world = make_topology(world, event, true);
    MPI_Comm_rank(world, &rank);
    break;
  }
  keep(replay::world_slot, world);
  keep(replay::self_slot, MPI_COMM_SELF);
  return rank;
}

void Player::play() {
  rank_ = take_place();
  if (!shared_.trace.has_final_barrier()) skip_final_barrier();
  const replay::StreamView stream = shared_.trace.stream(rank_);
  speed_ = stream.speed > 0 ? stream.speed : shared_.reference_speed;
  // The stacks of light ranks are copied.
  struct Cursor {
    replay::StreamReader reader;
    replay::Gap gap;
    Event event;
  };
  const auto cursor = std::make_unique<Cursor>(Cursor{replay::StreamReader(stream)});
  auto& [reader, gap, event] = *cursor;
  while (reader.next(gap, event)) {
    if (event.verb == Verb::poll) {
      poll(gap, event.count);
    } else {
      spend(gap);
      perform(event);
    }
  }
  MPI_Finalize();
  spend({stream.last_work, 0});
}

void Player::spend(const replay::Gap& gap) const {
  if (gap.work > 0)
    tutti_charge_flops(static_cast<double>(gap.work) * (speed_ / nanoseconds_per_second));
  if (gap.sleep == 0) return;
  const timespec time{gap.sleep / nanoseconds_per_second, gap.sleep % nanoseconds_per_second};
  nanosleep(&time, nullptr);
}

// They find nothing, but move long messages and nonblocking collectives as the program's did.
void Player::poll(const replay::Gap& gap, Count polls) const {
  replay::Gap rest = gap;
  for (polls = std::max<Count>(polls, 1); polls > 0; --polls) {
    const replay::Gap share{rest.work / polls, rest.sleep / polls};
    spend(share);
    rest = {rest.work - share.work, rest.sleep - share.sleep};
    int is_found = 0;
    MPI_Iprobe(0, MPI_ANY_TAG, MPI_COMM_SELF, &is_found, MPI_STATUS_IGNORE);
  }
}

void Player::perform(const Event& event) {
  if (event.verb >= Verb::file_open) return play_file(event);
  if (event.verb >= Verb::win_create) return play_window(event);
  if (event.verb >= Verb::comm_dup) return play_constructor(event);
  if (event.verb >= Verb::barrier) return play_collective(event);
  if (event.verb >= Verb::send) return play_message(event);
  int is_done = 0;
  switch (event.verb) {
    case Verb::region: MPI_Pcontrol(event.flags == flag::on ? 1 : 0); break;
    case Verb::wait: wait(event); break;
    case Verb::test: MPI_Test(&request(event).handle, &is_done, MPI_STATUS_IGNORE); break;
    case Verb::start: MPI_Start(&request(event).handle); break;
    case Verb::free_request: MPI_Request_free(&request(event).handle); break;
    case Verb::flush_buffer:
      if (has_send_buffer_) MPI_Buffer_flush();
      break;
    default: break;
  }
}

void Player::wait(const Event& event) {
  if (event.first.size() == 1) {
    MPI_Wait(&request_at(event.first[0]).handle, MPI_STATUS_IGNORE);
    return;
  }
  awaited_.clear();
  for (const Count slot : event.first) awaited_.push_back(request_at(slot).handle);
  MPI_Waitall(to_int(std::ssize(awaited_)), awaited_.data(), MPI_STATUSES_IGNORE);
  for (std::size_t index = 0; const Count slot : event.first) {
    request_at(slot).handle = awaited_[index++];
  }
}

Player::Request& Player::request(const Event& event) { return request_at(event.request); }
Player::Request& Player::request_at(Count slot) { return entry_at(requests_, slot); }
void Player::keep(Count slot, Handle handle) { entry_at(handles_, slot) = handle; }

Count Player::checked_bytes(Count bytes, Count times) const {
  if (bytes < 0 || bytes > shared_.trace.buffer_bytes() / std::max<Count>(times, 1)) {
    replay::refuse_damage("a call is larger than its header says");
  }
  return bytes;
}

}  // namespace tutti::player
