#include "team/engine.hpp"

#include <algorithm>
#include <cstdio>

#include "team/environment.hpp"
#include "team/text.hpp"

namespace tutti::detail {

std::atomic<int> unfinished_operations = 0;

Engine& Engine::instance() {
  static auto* const engine = new Engine;
  return *engine;
}

std::list<Queue>::iterator Engine::queue_of(const Membership* team) {
  return std::ranges::find_if(queues_, [&](const Queue& queue) { return &queue.team() == team; });
}

bool Engine::has_calls_to_make() const {
  return std::ranges::any_of(queues_, &Queue::has_calls_to_make);
}

void Engine::announce_change() {
  if (doorbell_ != MPI_REQUEST_NULL) {
    MPI_Grequest_complete(std::exchange(doorbell_, MPI_REQUEST_NULL));
  }
  changed_.notify_all();
}

void Engine::submit(const Seat& seat, std::shared_ptr<Ticket> ticket) {
  const Lock lock(mutex_);
  auto queue = queue_of(seat.team.get());
  if (queue == queues_.end()) queue = queues_.emplace(queues_.end(), seat.team);
  queue->add(seat.slot, std::move(ticket));
  if (queue->empty()) queues_.erase(queue);
  announce_change();
}

// Returns false if there was nothing to wait for, or nothing was complete and it may not sleep.
// The queues that it watches cannot end meanwhile, as only the driver completes their requests.
bool Engine::drive(Lock& lock, bool may_sleep) {
  std::vector<std::list<Queue>::iterator> watched;
  std::vector<MPI_Request> requests;
  for (auto queue = queues_.begin(); queue != queues_.end(); ++queue) {
    if (queue->request() == MPI_REQUEST_NULL) continue;
    watched.push_back(queue);
    requests.push_back(queue->request());
  }
  if (watched.empty()) return false;
  const int count = static_cast<int>(watched.size());
  int index = MPI_UNDEFINED;
  int code = MPI_SUCCESS;
  if (!may_sleep) {
    int found = 0;
    code = MPI_Testany(count, requests.data(), &index, &found, MPI_STATUS_IGNORE);
  } else if (!allows_threads()) {
    // Keeping the lock keeps other threads out of MPI.
    code = MPI_Waitany(count, requests.data(), &index, MPI_STATUS_IGNORE);
  } else {
    requests.push_back(doorbell_ = start_signal());
    driving_ = true;
    lock.unlock();
    code = MPI_Waitany(count + 1, requests.data(), &index, MPI_STATUS_IGNORE);
    lock.lock();
    driving_ = false;
    announce_change();
    MPI_Wait(&requests.back(), MPI_STATUS_IGNORE);
  }
  if (index == MPI_UNDEFINED) check(code);
  if (index == MPI_UNDEFINED || index == count) return may_sleep;
  watched[index]->on_completion(code);
  if (watched[index]->empty()) queues_.erase(watched[index]);
  changed_.notify_all();
  return true;
}

void Engine::wait_until(Lock& lock, const std::function<bool()>& holds) {
  while (!holds()) {
    if (driving_ || !drive(lock, true)) changed_.wait(lock);
  }
}

void Engine::poll() {
  Lock lock(mutex_);
  while (!driving_ && drive(lock, false)) continue;
}

std::string absence_of(int role, const Ticket& ticket) {
  return text(ticket.call.name, ", which role ", role, " of this place has not called");
}

// With other threads about, nothing is certain. But no other report can see a wait outside MPI.
void Engine::warn_of_long_absence(Lock& lock, const Ticket& ticket) {
  constexpr std::chrono::seconds patience{10};
  std::optional<std::chrono::steady_clock::time_point> end;
  while (!ticket.done && !has_warned_) {
    const int role = queue_of(ticket.team)->absent_role(ticket, false);
    if (role < 0) return;
    if (!driving_ && drive(lock, true)) continue;
    if (!end) end = std::chrono::steady_clock::now() + patience;
    if (std::chrono::steady_clock::now() < *end) {
      changed_.wait_until(lock, *end);
    } else {
      has_warned_ = true;
      std::fprintf(
          stderr, "tutti: %s\n",
          text("a thread has waited ", patience.count(), " s for ", absence_of(role, ticket),
               ". If this thread is to call it, start it through async() before any wait")
              .c_str());
    }
  }
}

void Engine::wait_for(const Ticket& ticket) {
  Lock lock(mutex_);
  warn_of_long_absence(lock, ticket);
  wait_until(lock, [&] { return ticket.done.load(); });
}

// MPI has no wait with a limit, so this polls to keep other operations moving.
int Engine::absent_role(const Ticket& ticket, bool own_only, std::chrono::seconds patience) {
  const auto end = std::chrono::steady_clock::now() + patience;
  for (Lock lock(mutex_); !ticket.done;) {
    const int role = queue_of(ticket.team)->absent_role(ticket, own_only);
    if (role < 0 || std::chrono::steady_clock::now() >= end) return role;
    if (driving_ || !drive(lock, false)) changed_.wait_for(lock, std::chrono::milliseconds(1));
  }
  return -1;
}

void Engine::complete_all() {
  Lock lock(mutex_);
  wait_until(lock, [&] {
    return !driving_ && std::ranges::all_of(queues_, [](const Queue& queue) {
      return queue.request() == MPI_REQUEST_NULL;
    });
  });
}

void Engine::Escort::begin(const Membership* team) {
  Engine& engine = instance();
  Lock lock(engine.mutex_);
  engine.wait_until(lock, [&] { return engine.queue_of(team) == engine.queues_.end(); });
  if (!engine.has_calls_to_make()) return;
  const auto is_free = [this, &engine] { return dismissed_ || !engine.has_calls_to_make(); };
  if (!allows_threads()) return engine.wait_until(lock, is_free);
  thread_ = std::thread([&engine, is_free] {
    Lock own_lock(engine.mutex_);
    engine.wait_until(own_lock, is_free);
  });
}

void Engine::Escort::end() {
  Engine& engine = instance();
  Lock lock(engine.mutex_);
  dismissed_ = true;
  engine.announce_change();
  lock.unlock();
  thread_.join();
}

}  // namespace tutti::detail
