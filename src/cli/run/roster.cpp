#include "cli/run/roster.hpp"

#include <sys/epoll.h>
#include <sys/wait.h>

#include <array>
#include <cerrno>
#include <cstring>

#include "cli/hosts/uplink.hpp"
#include "cli/installation.hpp"
#include "host/bootstrap/node_memory.hpp"

namespace tutti::cli {
namespace {

namespace wire = host::wire;

/// How long a wrapper gets to exit with the status of its dead program.
constexpr std::chrono::seconds wrapper_grace{1};

bool is_stopped(pid_t process) {
  const std::string status = host::read_file(fmt::format("/proc/{}/status", process));
  return status.find("\nState:\tT") != std::string::npos ||
         status.find("\nState:\tt") != std::string::npos;
}

}  // namespace

std::string describe_signal(int signal) {
  const char* abbreviation = sigabbrev_np(signal);
  if (abbreviation == nullptr) return fmt::format("signal {}", signal);
  return fmt::format("SIG{} ({})", abbreviation, sigdescr_np(signal));
}

Failure absence_of(int rank, int rounds) {
  return {1, fmt::format("rank {} exited without calling MPI_Init{}, which other ranks did", rank,
                         rounds > 0 ? " in a further program" : "")};
}

Roster::Roster(const Plan& plan, Uplink* uplink, std::function<void(const Failure&)> on_failure,
               std::function<void(diagnosis::Testimony)> on_testimony)
    : plan_(plan),
      uplink_(uplink),
      on_failure_(std::move(on_failure)),
      on_testimony_(std::move(on_testimony)),
      lines_(installation_prefix() + "/lib"),
      socket_name_(fmt::format("tutti-{:016x}", host::random_bits())),
      listener_(wire::listen_on(socket_name_)),
      events_(host::checked_descriptor(epoll_create1(EPOLL_CLOEXEC), "watch the ranks")) {
  for (const RankPlan& rank : plan.ranks) seats_[rank.rank].plan = &rank;
  if (uplink != nullptr) {
    std::string bytes(reinterpret_cast<const char*>(plan.host_by_rank.data()),
                      std::span(plan.host_by_rank).size_bytes());
    layout_ = wire::make_sealed_file(bytes + plan.seats);
  }
  watch(listener_.get());
}

void Roster::watch(int socket) {
  epoll_event event{EPOLLIN, {.fd = socket}};
  if (epoll_ctl(events_.get(), EPOLL_CTL_ADD, socket, &event) != 0) host::fail_to("watch a rank");
}

void Roster::serve() {
  std::array<epoll_event, 64> events;
  const int count = epoll_wait(events_.get(), events.data(), events.size(), 0);
  for (int index = 0; index < count; ++index) {
    const int socket = events[index].data.fd;
    if (socket == listener_.get()) {
      accept_connections();
    } else if (const auto found = connections_.find(socket); found != connections_.end()) {
      read_from(found->second);
    }
  }
  if (lost_ && Clock::now() >= lost_->deadline) {
    on_failure_({1, fmt::format("rank {} left the job without calling MPI_Finalize", lost_->rank)});
    lost_.reset();
  }
}

void Roster::accept_connections() {
  while (true) {
    host::Descriptor socket(
        accept4(listener_.get(), nullptr, nullptr, SOCK_CLOEXEC | SOCK_NONBLOCK));
    if (!socket && (errno == EAGAIN || errno == ECONNABORTED)) return;
    if (!socket) host::fail_to("accept a rank's connection");
    const std::optional<pid_t> process = wire::trusted_peer(socket);
    if (!process) continue;
    const int number = socket.get();
    watch(number);
    read_from(connections_[number] = {std::move(socket), *process, std::nullopt});
  }
}

void Roster::read_from(Connection& connection) {
  wire::Packet packet;
  while (true) {
    const wire::Receipt receipt = wire::receive(connection.socket, packet);
    if (receipt == wire::Receipt::nothing_yet) return;
    if (receipt == wire::Receipt::closed || !handle(connection, packet)) return drop(connection);
  }
}

/// False if the connection is to be closed.
bool Roster::handle(Connection& connection, const wire::Packet& packet) {
  const auto [version, kind, value] = packet.header;
  if (connection.is_offspring) {
    // A rank that is still connected to it ends the job itself.
    if (kind == wire::Kind::abort) on_failure_({value, packet.body, false});
    return true;
  }
  if (!connection.rank && version == wire::version && kind == wire::Kind::offspring) {
    ++offspring_;
    return connection.is_offspring = true;
  }
  if (!connection.rank) {
    const bool understood = version == wire::version && kind == wire::Kind::hello;
    const std::string obstacle = understood ? obstacle_to(value) : "the request is not understood";
    if (obstacle.empty()) {
      admit(connection, value);
    } else {
      wire::send(connection.socket, wire::Kind::refusal, 0, obstacle);
    }
    return obstacle.empty();
  }
  if (kind == wire::Kind::active) seats_[*connection.rank].active = value != 0;
  if (kind == wire::Kind::card) take_card(*connection.rank, packet.body);
  if (kind == wire::Kind::testimony) take_testimony(*connection.rank, packet.body);
  if (kind == wire::Kind::abort) on_failure_({wire::exit_status_for(value), packet.body});
  return true;
}

/// Why a process cannot join as `rank`. Empty if it can.
std::string Roster::obstacle_to(int rank) {
  if (rank < 0 || rank >= plan_.job_size) {
    return fmt::format("{} is {}, but the job's ranks are 0 to {}", wire::rank_variable, rank,
                       plan_.job_size - 1);
  }
  if (!seats_.contains(rank)) {
    return fmt::format("{} is {}, but that rank is on another host", wire::rank_variable, rank);
  }
  const Seat& seat = seats_[rank];
  // The last member's departure may be waiting to be read.
  if (seat.connection != nullptr) read_from(*seat.connection);
  if (seat.connection != nullptr) {
    return fmt::format(
        "rank {} of this job is taken by process {}; start another MPI program with an mpiexec of "
        "its own, or without the variable {}",
        rank, seat.connection->process, wire::job_variable);
  }
  if (seat.active) return fmt::format("rank {}'s last program did not call MPI_Finalize", rank);
  if (seat.ended) return fmt::format("the process that was started as rank {} has ended", rank);
  return {};
}

void Roster::admit(Connection& connection, int rank) {
  Seat& seat = seats_[rank];
  const bool opens_round = seat.rounds == std::ssize(rounds_);
  if (opens_round) rounds_.push_back({host::make_node_files(static_cast<int>(seats_.size()))});
  Round& round = rounds_[seat.rounds];
  host::Pipe lifeline = host::make_pipe();
  welcome(connection, seat, lifeline.reader.get());
  if (++round.members == seats_.size()) round.memory.clear();

  connection.rank = rank;
  seat.connection = &connection;
  seat.lifeline = std::move(lifeline.writer);
  seat.active = true;
  ++seat.rounds;
  if (!opens_round) return;
  on_testimony_({.rank = rank, .state = diagnosis::Testimony::State::running});
  for (const auto& [other, other_seat] : seats_) check_attendance(other);
  if (uplink_ != nullptr) uplink_->send(Kind::round_opened, rounds_.size());
}

void Roster::welcome(const Connection& connection, const Seat& seat, int lifeline) {
  const wire::Welcome welcome{.job = static_cast<JobId>(plan_.identity + seat.rounds),
                              .size = plan_.job_size,
                              .app_number = seat.plan->program,
                              .usable_cores = plan_.usable_cores,
                              .home_core = seat.plan->binding.home,
                              .universe_size = plan_.universe_size,
                              .output = seat.output};
  std::string body(reinterpret_cast<const char*>(&welcome), sizeof welcome);
  body += layout_ ? plan_.host_address + ' ' + plan_.host_name : plan_.seats;
  std::vector descriptors{lifeline};
  if (layout_) descriptors.push_back(layout_.get());
  for (const host::Descriptor& file : rounds_[seat.rounds].memory)
    descriptors.push_back(file.get());
  const bool is_sent =
      wire::send(connection.socket, layout_ ? wire::Kind::welcome_to_hosts : wire::Kind::welcome, 0,
                 body, descriptors);
  // The kernel counts descriptors on their way against the limit, and the rank would wait for ever.
  if (!is_sent && errno == ETOOMANYREFS) {
    wire::send(connection.socket, wire::Kind::refusal, 0,
               "the job's shared memory cannot be passed on; raise `ulimit -Hn`");
  }
}

void Roster::take_card(int rank, const std::string& card) {
  const int round = seats_[rank].rounds - 1;
  std::map<int, std::string>& given = rounds_[round].cards;
  given[rank] = card;
  if (given.size() < seats_.size()) return;
  std::vector<std::string> cards;
  for (auto& [giver, text] : given) cards.push_back(std::move(text));
  given.clear();
  if (uplink_ != nullptr) {
    uplink_->send(Kind::cards, round, cards);
  } else {
    hand_out_cards(round, wire::pack_cards(cards));
  }
}

void Roster::hand_out_cards(int round, std::string_view table) {
  const host::Descriptor file = wire::make_sealed_file(table);
  for (const auto& [rank, seat] : seats_) {
    if (seat.connection == nullptr || seat.rounds != round + 1) continue;
    wire::send(seat.connection->socket, wire::Kind::card_table, 0, {}, std::array{file.get()});
  }
}

// Only an answer can reach the user, so a job that merely waits reads no debug information.
void Roster::take_testimony(int rank, const std::string& bytes) {
  auto testimony = unpacked<diagnosis::Testimony>(bytes);
  testimony.rank = rank;
  if (testimony.question != 0) lines_.describe_places(testimony);
  on_testimony_(std::move(testimony));
}

void Roster::ask(const diagnosis::Question& question) {
  const std::string bytes = packed(question);
  for (const auto& [rank, seat] : seats_) {
    if (!question.suspects.empty() && !question.suspects.contains(rank)) continue;
    if (const auto state = state_of_silent(seat)) {
      on_testimony_({.rank = rank, .state = *state, .question = question.number});
    }
    // One that was stopped then testifies afresh when it goes on.
    if (seat.connection != nullptr && seat.active) {
      wire::send(seat.connection->socket, wire::Kind::question, 0, bytes);
    }
  }
}

std::optional<diagnosis::Testimony::State> Roster::state_of_silent(const Seat& seat) const {
  using enum diagnosis::Testimony::State;
  // What it sent to another host may still be under way, so it cannot count as ended.
  if (seat.ended) return uplink_ == nullptr || seat.rounds == 0 ? ended : inactive;
  if (seat.connection == nullptr || !seat.active) return seat.rounds == 0 ? unborn : inactive;
  return is_stopped(seat.connection->process) ? std::optional(stopped) : std::nullopt;
}

void Roster::drop(Connection& connection) {
  if (connection.rank) {
    Seat& seat = seats_[*connection.rank];
    seat.connection = nullptr;
    if (seat.active) on_testimony_({.rank = *connection.rank});
    if (seat.active && !lost_) lost_ = Lost{*connection.rank, Clock::now() + wrapper_grace};
  }
  if (connection.is_offspring) --offspring_;
  connections_.erase(connection.socket.get());
}

/// Those who have joined a round would wait for ever for a rank that has ended without doing so.
void Roster::check_attendance(int rank) {
  const Seat& seat = seats_[rank];
  if (!seat.ended || seat.rounds == std::ssize(rounds_)) return;
  on_failure_(absence_of(rank, seat.rounds));
}

void Roster::set_output(int rank, const host::Descriptor& output) {
  seats_[rank].output = host::identify(output.get()).value_or(host::FileIdentity{});
}

void Roster::process_ended(int rank, int wait_status) {
  Seat& seat = seats_[rank];
  if (seat.connection != nullptr) read_from(*seat.connection);
  seat.ended = true;
  // MPI_Finalize has a barrier, so once a rank is past it the others need nothing more from it.
  const bool needed = seat.active || seat.rounds == 0;
  if (WIFSIGNALED(wait_status)) {
    const int signal = WTERMSIG(wait_status);
    on_failure_({status_for_signal(signal),
                 fmt::format("rank {} was killed by {}", rank, describe_signal(signal)), needed});
  } else if (const int status = WEXITSTATUS(wait_status); status != 0 || seat.active) {
    on_failure_({std::max(status, 1),
                 fmt::format("rank {} exited with status {}{}", rank, status,
                             seat.active ? " without calling MPI_Finalize" : ""),
                 needed});
  }
  check_attendance(rank);
  if (uplink_ != nullptr) {
    uplink_->send(Kind::rank_ended, rank, seat.rounds);
  } else if (seat.connection == nullptr) {
    on_testimony_({.rank = rank, .state = diagnosis::Testimony::State::ended});
  }
}

std::optional<pid_t> Roster::member(int rank) const {
  const Connection* connection = seats_.at(rank).connection;
  // A process outside this PID namespace shows as 0, which kill would take for the whole group.
  if (connection == nullptr || connection->process <= 0) return std::nullopt;
  return connection->process;
}

}  // namespace tutti::cli
