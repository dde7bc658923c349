#include "host/bootstrap/foreign/layout.hpp"

#include <gtest/gtest.h>

#include <random>

namespace tutti::host::foreign {
namespace {

using Hosts = std::vector<int>;

TEST(ProcessMapping, ReadsBlocksAndRepeatsThem) {
  EXPECT_EQ(parse_mapping("(vector,(0,1,1))", 3), (Hosts{0, 0, 0}));
  EXPECT_EQ(parse_mapping("(vector,(0,2,1))", 5), (Hosts{0, 1, 0, 1, 0}));
  EXPECT_EQ(parse_mapping("(vector,(0,2,2),(2,1,1))", 7), (Hosts{0, 0, 1, 1, 2, 0, 0}));
  EXPECT_EQ(parse_mapping("(vector,(0,4,2))", 3), (Hosts{0, 0, 1}));
}

TEST(ProcessMapping, ReadsLoneHostsAndBrackets) {
  EXPECT_EQ(parse_mapping("(vector,1,[0,(1,1,2)]x2,2,[1]x2)", 10),
            (Hosts{1, 0, 1, 1, 0, 1, 1, 2, 1, 1}));
}

TEST(ProcessMapping, LeavesOutHostsWithNoRank) {
  EXPECT_EQ(parse_mapping("(vector,(7,1,2),(0,3,0),(4,1,1))", 3), (Hosts{1, 1, 0}));
}

TEST(ProcessMapping, DoesNotCountToHugeNumbers) {
  EXPECT_EQ(parse_mapping("(vector,[(0,2000000000,2000000000)]x2000000000)", 2), (Hosts{0, 0}));
  EXPECT_EQ(parse_mapping("(vector,[(0,2000000000,0)]x2000000000,5)", 2), (Hosts{0, 0}));
}

TEST(ProcessMapping, RefusesWhatItCannotRead) {
  for (const char* text : {"", "(vector)", "(matrix,(0,1,1))", "(vector,(0,1,1)", "(vector,(0,1))",
                           "(vector,(0,0,0))", "(vector,(-1,1,1))", "(vector,(0,1,99999999999))",
                           "(vector,(2147483647,2,1))", "(vector,[0]x0)", "(vector,[[0]x2]x2)"}) {
    EXPECT_EQ(parse_mapping(text, 4), std::nullopt) << text;
  }
}

TEST(ProcessMapping, WritesEqualHostsAsOneBlock) {
  EXPECT_EQ(format_mapping(Hosts{0, 0, 1, 1, 2, 2, 3}), "(vector,(0,3,2),(3,1,1))");
}

TEST(ProcessMapping, ReadsWhatItWrites) {
  std::mt19937 random(1);
  for (int round = 0; round < 500; ++round) {
    Hosts hosts{0};
    for (int count = 1; random() % 20 != 0; count = std::max(count, hosts.back() + 1)) {
      hosts.insert(hosts.end(), 1 + random() % 2, static_cast<int>(random() % (count + 1)));
    }
    EXPECT_EQ(parse_mapping(format_mapping(hosts), static_cast<int>(hosts.size())), hosts);
  }
}

}  // namespace
}  // namespace tutti::host::foreign
