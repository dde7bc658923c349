#pragma once

#include <sys/types.h>

#include <functional>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "cli/run/plan.hpp"
#include "cli/run/waiting.hpp"
#include "host/bootstrap/node_memory.hpp"
#include "host/bootstrap/wire.hpp"
#include "host/sites/source_lines.hpp"

namespace tutti::cli {

class Uplink;

struct Failure {
  int status = 1;
  std::string message;
  bool ends_job = true;  ///< False if the other ranks can finish without this one.
};

/// Of a rank that ended after joining so many `rounds`, when others joined more.
Failure absence_of(int rank, int rounds);

/// As in "SIGSEGV (Segmentation fault)".
std::string describe_signal(int signal);

/// The launcher's side of host::join_job: admits processes as ranks, follows each through MPI_Init
/// and MPI_Finalize, and judges how it ends.
///
/// A wrapper script may run several MPI programs in turn. The n-th of every rank form round n,
/// which has its own memory and identity.
class Roster {
 public:
  /// `uplink` is null unless the job has other hosts.
  Roster(const Plan& plan, Uplink* uplink, std::function<void(const Failure&)> on_failure,
         std::function<void(diagnosis::Testimony)> on_testimony);

  const std::string& socket_name() const { return socket_name_; }

  /// `serve` is to be called when this descriptor is readable, or the deadline passes.
  int descriptor() const { return events_.get(); }
  Time deadline() const { return lost_ ? lost_->deadline : never; }
  void serve();

  /// Notes what `rank` gets as its standard output, so that it can tell if that was redirected.
  void set_output(int rank, const host::Descriptor& output);
  /// The process that the launcher started for `rank` has ended, as waitpid described it.
  void process_ended(int rank, int wait_status);

  /// Answers the ranks that gave their cards in `round`.
  void hand_out_cards(int round, std::string_view table);

  /// Passes the question on to the ranks that it is for, and answers for those that cannot.
  void ask(const diagnosis::Question& question);

  /// The process that holds `rank` now; behind a wrapper it is not the one that was started.
  std::optional<pid_t> member(int rank) const;

  /// Whether a job that a rank has spawned is still running.
  bool has_offspring() const { return offspring_ > 0; }

 private:
  struct Connection {
    host::Descriptor socket;
    pid_t process = 0;
    std::optional<int> rank;
    bool is_offspring = false;
  };

  struct Seat {
    const RankPlan* plan = nullptr;
    Connection* connection = nullptr;
    host::Descriptor lifeline;  ///< Closing it kills the member.
    int rounds = 0;             ///< That the rank has joined.
    bool active = false;
    bool ended = false;
    host::FileIdentity output;
  };

  struct Round {
    host::NodeFiles memory;  ///< Closed when all have joined, so that it ends with them.
    std::size_t members = 0;
    std::map<int, std::string> cards;  ///< By rank, until all have come.
  };

  /// A member that went away while active, and whose wrapper may yet tell how.
  struct Lost {
    int rank = 0;
    Time deadline;
  };

  void watch(int socket);
  void accept_connections();
  void read_from(Connection& connection);
  bool handle(Connection& connection, const host::wire::Packet& packet);
  std::string obstacle_to(int rank);
  void admit(Connection& connection, int rank);
  void welcome(const Connection& connection, const Seat& seat, int lifeline);
  void take_card(int rank, const std::string& card);
  void take_testimony(int rank, const std::string& bytes);
  std::optional<diagnosis::Testimony::State> state_of_silent(const Seat& seat) const;
  void drop(Connection& connection);
  void check_attendance(int rank);

  const Plan& plan_;
  Uplink* uplink_;
  std::function<void(const Failure&)> on_failure_;
  std::function<void(diagnosis::Testimony)> on_testimony_;
  host::SourceLines lines_;
  std::string socket_name_;
  host::Descriptor listener_;
  host::Descriptor events_;
  std::map<int, Connection> connections_;  ///< By descriptor.
  std::map<int, Seat> seats_;              ///< By rank.
  host::Descriptor layout_;                ///< If the job has other hosts.
  std::vector<Round> rounds_;
  std::optional<Lost> lost_;
  int offspring_ = 0;
};

}  // namespace tutti::cli
