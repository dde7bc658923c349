#pragma once

#include <random>
#include <unordered_map>

#include "machine/machine.hpp"
#include "sim/network/link_table.hpp"
#include "sim/network/model.hpp"
#include "sim/network/sharing.hpp"

namespace tutti::sim {

/// Random delays on top of the model's.
struct Noise {
  std::uint64_t seed = 0;  ///< Zero for none.
  double jitter = 0.5;     ///< The median delay, in latencies of the message.
};

struct LinkLoad {
  std::string name;
  Count bytes = 0;
  double busy_seconds = 0;  ///< What those take at the link's full bandwidth.
};

/// Times messages on a machine's links, computing on its cores, and bytes on its storage. With no
/// noise, no time depends on the order of the calls that are made at one instant.
///
/// Any call throws an Error if it finds that something would end after `longest_time`.
class Network {
 public:
  /// No two that are under way are the same.
  using Token = Sharing::Token;

  Network(const machine::Machine& machine, Model model, Noise noise, Tolerance tolerance = {});

  // These start now. The first two throw an Error if there is no route.

  void transfer(Token token, machine::HostId from, machine::HostId to, Count bytes);
  /// For a message that takes no time of its own: only its noise.
  Nanoseconds draw_delay(machine::HostId from, machine::HostId to);
  /// Computing is in nanoseconds at the host's full speed. Files are on the host's disk, or else on
  /// the shared file system, or else take no time.
  void start_work(Token token, machine::HostId host, const Work& work);

  /// When something next happens, which may be now, or `never`.
  Nanoseconds next_time();
  /// Moves to a time not after `next_time()`, and appends what ends then.
  void advance(Nanoseconds time, std::vector<Token>& ended);

  /// The busiest first.
  std::vector<LinkLoad> busiest_links(std::size_t most) const;
  /// How many flows have been solved, each as often as it was.
  Count solved_flows() const { return sharing_.solved_flows(); }

 private:
  using Index = Sharing::Index;
  static constexpr Index none = FlowGraph::none;

  enum class Kind : std::uint32_t { compute, read, write, message };

  /// All that is kept of a message during its latency.
  struct Activity {
    Token token;
    Count amount;
    machine::HostId from, to;
    float cores;
    Kind kind : 2;
    std::uint32_t order : 30;  ///< Among those that start together.
  };

  struct LinkState {
    std::uint32_t kind = 0;
    Index resource = none;  ///< Once a flow has used it, unless it is a constant fat pipe.
    Count bytes = 0;
  };

  struct DiskResources {
    Index read, write, both;
  };

  /// A resource with a profile. That is followed only while flows use it.
  struct Varying {
    const machine::Profile* profile;
    double initial;
    double scale;  ///< From the profile's value to the capacity. Zero for a fat pipe.
    bool is_followed = false;
  };

  const std::vector<machine::LinkId>& route(machine::HostId from, machine::HostId to);
  double latency_of(const machine::Link& link) const;
  double felt_latency(double route_latency, bool leaves_host, Count bytes) const;
  double draw_noise(double latency);

  void start_batch();
  void start(const Activity& activity);
  /// At this time. Its uses last until the next call.
  Sharing::Demand demand_of(const Activity& activity);
  Sharing::Demand demand_of_message(const Activity& activity);
  Sharing::Demand demand_of_computing(const Activity& activity);
  Sharing::Demand demand_of_storage(const Activity& activity);
  /// Returns its bandwidth at this time.
  double use_link(LinkState& state, float share);
  void follow(Index resource);

  const machine::Machine& machine_;
  Model model_;
  Noise noise_;
  std::mt19937_64 random_;
  Sharing sharing_;
  EventQueue<Activity> starts_;

  LinkTable<LinkState> links_;
  std::unordered_map<machine::HostId, Index> processors_;
  std::unordered_map<machine::HostId, DiskResources> disks_;
  Index file_system_ = none;

  std::unordered_map<Index, Varying> varying_;
  std::unordered_map<Token, Activity> on_varying_;  ///< Their bounds change too.
  EventQueue<Index> capacity_changes_;

  // Kept between calls for their capacity.
  std::vector<Activity> batch_;
  std::vector<machine::LinkId> route_;
  std::vector<Sharing::Use> uses_;
};

}  // namespace tutti::sim
