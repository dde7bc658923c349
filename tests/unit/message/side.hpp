#pragma once

#include <gtest/gtest.h>

#include <algorithm>
#include <deque>
#include <random>

#include "rig/cluster.hpp"
#include "rig/rig.hpp"

// What the tests of an Endpoint share.

namespace tutti::message {

using Bytes = std::vector<unsigned char>;

inline constexpr ContextId context = 4;
inline constexpr unsigned char gap = 0xee;

/// On both sides of a slot, a bypassing copy, a piece, the eager limit, a direct copy and an arena.
inline constexpr std::array<Count, 16> sizes{0,      1,      40,      41,       2047,  2048,
                                             8192,   8193,   9001,    9002,     65536, 65537,
                                             131071, 131072, 300'001, 1'200'000};

inline Bytes pattern(Count size, Count salt) {
  Bytes bytes(static_cast<std::size_t>(size));
  for (Count at = 0; unsigned char& byte : bytes) {
    byte = static_cast<unsigned char>((at + at / 251) * 7 + salt);
    ++at;
  }
  return bytes;
}

inline ReceiveBuffer whole(Bytes& bytes) { return ReceiveBuffer::of(std::span(bytes)); }

/// One rank of a test.
struct Side {
  Route to(int other, int tag) const { return {{rig::job_id, other}, {context, rank, tag}}; }
  static Route from(int other, int tag) { return {{rig::job_id, other}, {context, other, tag}}; }

  void signal(int other) const { endpoint.send(to(other, 999), {}); }
  void await_signal(int other, int tag = 999) const {
    endpoint.wait(*endpoint.start_receive(from(other, tag), {}));
  }
  Status finish(const Ref<Request>& request) const {
    endpoint.wait(*request);
    return request->status();
  }

  Endpoint& endpoint;
  int rank;
};

/// Runs on shared memory with each kind of direct copy, and over each kind of network.
inline void everywhere(int ranks, const std::function<void(const Side&)>& body,
                       Settings settings = {}) {
  for (std::uint64_t seed = 1; seed <= 12; ++seed) {
    // By default, the kernel copies no message of these sizes.
    settings.smallest_single_copy = seed % 2 == 1 ? 128 * kibibyte : 0;
    const rig::Job job{ranks, seed % 4 == 0 ? 1 : 0, seed, settings,
                       static_cast<rig::DirectCopy>(seed % 3)};
    SCOPED_TRACE(job.describe());
    rig::run(job, [&](Endpoint& endpoint) { body({endpoint, rig::rank_of(endpoint)}); });
    if (testing::Test::HasFailure()) return;
  }
}

}  // namespace tutti::message
