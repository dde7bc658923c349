#include "host/bootstrap/host_map.hpp"

#include <gtest/gtest.h>

#include <map>
#include <random>

namespace tutti::test {
namespace {

TEST(HostMap, AgreesWithItsTable) {
  for (unsigned seed = 0; seed < 500; ++seed) {
    std::mt19937 random(seed);
    std::vector<int> hosts(1 + random() % 40);
    const std::size_t period = 1 + random() % 12;
    for (std::size_t rank = 0; rank < hosts.size(); ++rank) {
      hosts[rank] = rank < period || random() % 50 == 0 ? int(random() % 3) : hosts[rank - period];
    }
    const host::HostMap map(hosts);
    std::map<int, std::vector<int>> ranks_by_host;
    for (int rank = 0; rank < std::ssize(hosts); ++rank) {
      ASSERT_EQ(map.host_of(rank), hosts[rank]);
      ranks_by_host[hosts[rank]].push_back(rank);
    }
    for (const auto& [host, ranks] : ranks_by_host) ASSERT_EQ(map.ranks_on(host), ranks);
    ASSERT_EQ(map.host_count(), ranks_by_host.rbegin()->first + 1);
  }
}

}  // namespace
}  // namespace tutti::test
