#pragma once

#include <tsl/robin_map.h>

#include <random>
#include <unordered_map>

#include "machine/machine.hpp"
#include "sim/network/model.hpp"
#include "sim/network/sharing.hpp"

namespace tutti::sim {

/// For the tables that every message looks into. Their keys differ in few bits, so they are mixed.
struct MixedHash {
  std::size_t operator()(std::int64_t key) const {
    return static_cast<std::uint64_t>(key) * 0x9e37'79b9'7f4a'7c15 >> 32;
  }
};
template <class Value>
using FlatMap = tsl::robin_map<std::int64_t, Value, MixedHash>;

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

/// Times messages on a machine's links, and computations on hosts that have too few cores.
class Network {
 public:
  using Token = Sharing::Token;

  Network(const machine::Machine& machine, Model model, Noise noise);

  // These start now. The first two throw an Error if there is no route.

  void transfer(Token token, machine::HostId from, machine::HostId to, Count bytes);
  /// For a message that takes no time of its own: only its noise.
  Nanoseconds draw_delay(machine::HostId from, machine::HostId to);
  void start_work(Token token, machine::HostId host, const Work& work);

  Nanoseconds next_time() { return sharing_.next_time(); }
  void advance(Nanoseconds time, std::vector<Token>& ended) { sharing_.advance(time, ended); }

  /// The busiest first.
  std::vector<LinkLoad> busiest_links(std::size_t most) const;

 private:
  struct LinkState {
    machine::Link link;
    int resource;  ///< Negative for a fat pipe.
    Count bytes = 0;
  };

  LinkState& state_of(machine::LinkId link);
  const std::vector<machine::LinkId>& route(machine::HostId from, machine::HostId to);
  void use(const LinkState& state, double share, double& bound);
  double draw_noise(double latency);

  const machine::Machine& machine_;
  Model model_;
  Noise noise_;
  std::mt19937_64 random_;
  Sharing sharing_;
  FlatMap<LinkState> links_;  ///< Those that were used.
  std::unordered_map<machine::HostId, int> processors_;
  std::vector<machine::LinkId> route_;
  std::vector<Sharing::Use> uses_;
};

}  // namespace tutti::sim
