#include "check/trace_writer.hpp"

#include <algorithm>

#include "check/trace_events.hpp"

namespace tutti::check {
namespace {

using replay::Note;

bool is_poll(std::string_view call) {
  constexpr std::array starts{
      "MPI_Test",     "MPI_Iprobe",   "MPI_Improbe",           "MPI_Parrived",
      "MPI_Win_test", "MPI_Win_sync", "MPI_Request_get_status"};
  return call != "MPI_Test_cancelled" &&
         std::ranges::any_of(starts, [&](const char* start) { return call.starts_with(start); });
}

bool may_end_polling(replay::Verb verb) {
  using enum replay::Verb;
  return verb == wait || verb == test || verb == probe || verb == matched_probe ||
         verb == arrived || verb == win_wait;
}

/// Whether such a call does nothing if it fails, though it is told of before its last check.
bool is_undone_by_failure(const replay::Event& event) {
  using enum replay::Verb;
  const replay::Verb verb = event.verb;
  if (verb == send) return (event.flags & replay::flag::buffered) != 0;
  return verb == ready || (verb >= barrier && verb <= neighbor_alltoallw) ||
         (verb >= put && verb <= win_flush_local);
}

void add_to(replay::Gap& gap, const replay::Gap& more) {
  gap.work += more.work;
  gap.sleep += more.sleep;
}

/// Whether a replay needs a persistent request for it. Any other starts as a nonblocking call.
bool stays_persistent(const Operation& operation) {
  return operation.form == collective::Form::persistent &&
         (operation.sizes || operation.is_partitioned);
}

bool has_wildcard(const Operation& operation) {
  return leads_anywhere(operation.from) && operation.matched_message == nullptr &&
         (operation.from->envelope.source == any_source || operation.from->envelope.tag == any_tag);
}

/// Of the ranks or neighbours that a collective has blocks for.
Count block_count(const Operation& operation) {
  const comm::Communicator& communicator = *operation.communicator;
  if (!operation.sizes) return 0;
  if (operation.is_among_neighbours) {
    const collective::Neighbours neighbours = communicator.neighbours();
    return std::max(std::ssize(neighbours.sources), std::ssize(neighbours.destinations));
  }
  const bool has_blocks = operation.sizes->kind == collective::Kind::reduce_scatter_block ||
                          (operation.sizes->kind > collective::Kind::bcast &&
                           operation.sizes->kind < collective::Kind::reduce);
  return has_blocks ? std::max(communicator.size(), communicator.peer_count()) : 1;
}

}  // namespace

TraceWriter::TraceWriter(platform::TraceSink& sink, const platform::Platform& platform)
    : sink_(sink), platform_(platform), stream_(4 * sink.piece_bytes()) {}

// Calls and the time between them

void TraceWriter::enter(const char* /*call*/, platform::Site /*site*/) {
  if (open_calls_++ == 0) {
    add_to(gap_, sink_.enter());
  } else {
    stream_.note(Note::threads);
  }
  is_idle_ = true;
}

void TraceWriter::leave(const char* call) {
  if (auto own = overtaken_.extract(platform_.mutex.current_thread())) {
    completed_.push_back(own.mapped());
    freed_.push_back(own.mapped());
  }
  write_wait();
  if (is_idle_) on_idle_call(call);
  if (is_ending_) write({.verb = replay::Verb::pause});
  if (holder_ == platform_.mutex.current_thread()) write_held();
  if (std::exchange(is_ending_, false)) {
    replay::Stream piece = stream_.finish();
    piece.is_finished = true;
    hand_in(std::move(piece));
  } else if (stream_.size() >= sink_.piece_bytes()) {
    hand_in(stream_.take_piece());
  }
  if (--open_calls_ == 0) sink_.leave();
}

// The first poll is an event of its own, so that none is moved into the computing before it.
void TraceWriter::on_idle_call(std::string_view call) {
  if (call.find("_attach_buffer") != std::string_view::npos) {
    has_own_buffers_ = true;
    stream_.note(Note::own_buffers);
  }
  if (!has_own_buffers_ && (call.starts_with("MPI_Buffer_detach") || call == "MPI_Buffer_flush")) {
    write({.verb = replay::Verb::flush_buffer});
  }
  if (!is_poll(call)) return;
  if (polls_ < 0) {
    write({.verb = replay::Verb::poll, .count = 1});
    polls_ = 0;
    return;
  }
  if (gap_.sleep == 0 && gap_.work <= sink_.loop_overhead()) {
    bare_work_ += std::exchange(gap_.work, 0);
    ++bare_polls_;
    return;
  }
  add_to(between_polls_, std::exchange(gap_, {}));
  ++polls_;
}

// A loop that does next to nothing but poll is a wait, unless it ends with nothing found.
void TraceWriter::write_polls(replay::Verb next) {
  if (!may_end_polling(next)) {
    polls_ += bare_polls_;
    between_polls_.work += bare_work_;
  }
  bare_polls_ = bare_work_ = 0;
  const Count polls = std::exchange(polls_, -1);
  if (polls <= 0) return;
  held_.push_back(
      {std::exchange(between_polls_, {}), {.verb = replay::Verb::poll, .count = polls}, 0});
}

void TraceWriter::on_activity(bool is_active) {
  if (is_active) sink_.start();
  is_ending_ = !is_active;
}

void TraceWriter::on_failure(bool is_truncation) {
  stream_.note(Note::failed_calls);
  unclaimed_request_ = -1;
  if (is_truncation || holder_ != platform_.mutex.current_thread()) return;
  for (; !held_.empty() && is_undone_by_failure(held_.back().event); held_.pop_back()) {
    if (replay::may_have_match(held_.back().event.verb)) --messages_;
    add_to(gap_, held_.back().gap);
  }
}

void TraceWriter::on_region(bool is_open) {
  if (open_calls_ == 0) add_to(gap_, sink_.enter());
  write({.verb = replay::Verb::region, .flags = is_open ? replay::flag::on : 0});
  write_held();
  if (open_calls_ == 0) sink_.leave();
}

void TraceWriter::write(replay::Event event, Count peers) {
  const std::uintptr_t thread = platform_.mutex.current_thread();
  if (holder_ != thread && !held_.empty()) {
    // A replay has one thread, which must not block in a call that a later one would end.
    replay::Event& last = held_.back().event;
    if (last.form == replay::Form::blocking && replay::may_have_match(last.verb)) {
      last.form = replay::Form::nonblocking;
      last.request = overtaken_[holder_] = requests_.take();
    }
    write_held();
  }
  holder_ = thread;
  write_polls(event.verb);
  is_idle_ = false;
  held_.push_back({std::exchange(gap_, {}), std::move(event), peers});
}

void TraceWriter::write_held() {
  for (const auto& [gap, event, peers] : held_) stream_.put(gap, event, peers);
  held_.clear();
}

void TraceWriter::write_wait() {
  if (completed_.empty()) return;
  write({.verb = replay::Verb::wait, .first = std::exchange(completed_, {})});
  for (const Count slot : freed_) requests_.give_back(slot);
  freed_.clear();
}

void TraceWriter::hand_in(replay::Stream piece) {
  piece.refusal = refusal_;
  sink_.write(std::move(piece));
}

// Operations

void TraceWriter::on_prepared(Operation& operation) {
  std::optional<replay::Event> event = event_for(operation);
  if (!event) return;
  operation.traced.communicator = slot_of(*operation.communicator);
  if (!stays_persistent(operation)) {
    kept_.insert(operation.traced.communicator);
    return;
  }
  if (operation.sizes && operation.sizes->has_user_operation) stream_.note(Note::user_operations);
  event->object = operation.traced.communicator;
  event->request = operation.traced.request = requests_.take();
  write(std::move(*event), block_count(operation));
}

void TraceWriter::on_start(Operation& operation) {
  write_wait();  // A start may stand in for one.
  Operation::Traced& traced = operation.traced;
  if (stays_persistent(operation)) {
    return write({.verb = replay::Verb::start, .request = traced.request});
  }
  std::optional<replay::Event> event = event_for(operation);
  if (!event) return;
  if (operation.matched_message != nullptr) {
    event->object = slot_of(operation.matched_message);
    drop(operation.matched_message);
  } else {
    event->object =
        traced.communicator >= 0 ? traced.communicator : slot_of(*operation.communicator);
  }
  if (event->form != replay::Form::blocking) {
    event->form = replay::Form::nonblocking;
    event->request = traced.request = requests_.take();
  }
  if (replay::may_have_match(event->verb)) traced.number = messages_++;
  if (operation.sizes && operation.sizes->has_user_operation) stream_.note(Note::user_operations);
  write(std::move(*event), block_count(operation));
}

void TraceWriter::on_request(Operation& operation) {
  const Count slot = std::exchange(unclaimed_request_, -1);
  if (slot >= 0) operation.traced.request = slot;
}

void TraceWriter::on_partition(Operation& operation, int partition) {
  if (operation.traced.request < 0) return;
  write({.verb = operation.to ? replay::Verb::ready : replay::Verb::arrived,
         .request = operation.traced.request,
         .count = partition});
}

void TraceWriter::write_match(const Operation& operation, const message::Status& status) {
  if (operation.traced.number < 0) return;
  if (status.cancelled) {
    stream_.put({operation.traced.number, replay::nobody, 0});
  } else if (has_wildcard(operation)) {
    stream_.put({operation.traced.number, traced_rank(status.source), traced_tag(status.tag)});
  }
}

void TraceWriter::on_end(Operation& operation, const message::Status& status,
                         const Origin& /*call*/) {
  write_match(operation, status);
  if (operation.form == collective::Form::blocking) return;
  if (operation.traced.request < 0) {
    // Otherwise it receives MPI_MESSAGE_NO_PROC.
    if (status.source != no_process) stream_.note(Note::other_requests);
    return;
  }
  completed_.push_back(operation.traced.request);
  if (!stays_persistent(operation)) freed_.push_back(std::exchange(operation.traced.request, -1));
}

void TraceWriter::on_abandoned(Operation& operation, const message::Request& request) {
  if (operation.is_running && request.done()) {
    write_match(operation, request.status());
  } else if (operation.is_running && has_wildcard(operation)) {
    stream_.note(Note::open_wildcards);
  }
  if (operation.traced.request < 0) return;
  write({.verb = replay::Verb::free_request, .request = operation.traced.request});
  requests_.give_back(operation.traced.request);
}

// Other calls, and handles

void TraceWriter::on_action(const Action& action) {
  using enum replay::Verb;
  replay::Event event = action.event;
  const auto* communicator = dynamic_cast<const comm::Communicator*>(action.subject);
  event.object = communicator != nullptr ? slot_of(*communicator) : slot_of(action.subject);
  if (action.bridge != nullptr) event.source_tag = slot_of(*action.bridge);
  // A rank that gets no communicator needs no slot for it.
  event.made = action.made != nullptr ? adopt(action.made) : 0;
  if (event.form == replay::Form::nonblocking)
    event.request = unclaimed_request_ = requests_.take();
  if (event.verb == win_free || event.verb == file_close) drop(action.subject);
  if (action.note) stream_.note(*action.note);
  write(std::move(event));
}

void TraceWriter::on_communicator(const comm::Communicator& communicator, const Origin& call) {
  if (slots_.contains(&communicator) || !refusal_.empty()) return;
  if (communicator.is_inter() || communicator.spans_jobs()) {
    refusal_ = fmt::format("calls {}, which cannot be replayed", call.call());
    return;
  }
  const platform::JobInfo& job = platform_.bootstrap.job();
  const Ref<const group::Group> world = group::Group::strided(job.self.job, 0, job.size);
  stream_.note(Note::from_group);
  write({.verb = replay::Verb::comm_create_group,
         .object = replay::world_slot,
         .made = adopt(&communicator),
         .first = ranks_in(*world, communicator.group())});
}

void TraceWriter::on_freed(const Object& object, const Origin& call) {
  const auto found = slots_.find(&object);
  if (found == slots_.end()) return;
  if (kept_.contains(found->second)) {
    slots_.erase(found);
    return;
  }
  const bool disconnects = call.call() == "MPI_Comm_disconnect";
  write({.verb = disconnects ? replay::Verb::comm_disconnect : replay::Verb::comm_free,
         .object = found->second});
  drop(&object);
}

Count TraceWriter::slot_of(const Object* object) const {
  const auto found = slots_.find(object);
  return found != slots_.end() ? found->second : 0;
}

// Only the two predefined ones were made by no call.
Count TraceWriter::slot_of(const comm::Communicator& communicator) const {
  if (const auto found = slots_.find(&communicator); found != slots_.end()) return found->second;
  const bool is_world = communicator.size() == platform_.bootstrap.job().size;
  return is_world ? replay::world_slot : replay::self_slot;
}

Count TraceWriter::adopt(const Object* object) { return slots_[object] = handles_.take(); }

void TraceWriter::drop(const Object* object) {
  if (auto entry = slots_.extract(object)) handles_.give_back(entry.mapped());
}

}  // namespace tutti::check
