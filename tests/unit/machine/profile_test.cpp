#include "machine/profile.hpp"

#include "unit/base/refusal.hpp"
#include "unit/machine/platforms.hpp"

namespace tutti::machine {
namespace {

constexpr std::int64_t second = 1'000'000'000;

TEST(Profile, HoldsEachValueUntilTheNext) {
  const Profile profile("# time value\r\n\r\n 1.5\t0.5 # half\r% more\n4 +2e0", {"f"});
  EXPECT_EQ(profile.at(second, 7), 7);
  EXPECT_EQ(profile.at(3 * second / 2, 7), 0.5);
  EXPECT_EQ(profile.at(100 * second, 7), 2);
  EXPECT_EQ(profile.next_change(3 * second / 2), 4 * second);
  EXPECT_EQ(profile.next_change(4 * second), std::nullopt);
}

TEST(Profile, Repeats) {
  for (const Profile& profile :
       {Profile("PERIODICITY 10\n2 5\n6 3", {"f"}), Profile("2 5\n6 3\nLOOPAFTER 4", {"f"}),
        Profile("2 5\n6 3", {"f"}, 10)}) {
    EXPECT_EQ(profile.at(1 * second, 7), 7);
    EXPECT_EQ(profile.at(11 * second, 7), 3);
    EXPECT_EQ(profile.at(12 * second, 7), 5);
    EXPECT_EQ(profile.next_change(16 * second), 22 * second);
  }
}

TEST(Profile, NamesTheLineOfEachFault) {
  const std::pair<const char*, const char*> faults[] = {
      {"# nothing", "f:1: the profile has no line"},
      {"0 1\r\n1,5 2", "f:2: \"1,5 2\" is not a time in seconds and a value"},
      {"0 1\n1", "f:2: \"1\" is not a time"},
      {"0 nan", "f:1: \"0 nan\" is not a time"},
      {"0 50%", "f:1: \"0 50%\" is not a time"},
      {"0 -1", "below zero"},
      {"2 1\n1 1", "f:2: the times must not go back"},
      {"1e300 1", "f:1: a time in a profile is at most"},
      {"5 1\nPERIODICITY 4", "f:2: the periodicity is less"},
      {"5 1\nPERIODICITY 6\nLOOPAFTER 1", "f:3: give a periodicity or LOOPAFTER, not both"},
      {"STOCHASTIC LOOP\nDET 0 DET 1", "f:1: random profiles are not supported"}};
  for (const auto& [text, words] : faults) EXPECT_REFUSED(Profile(text, {"f"}), arg, words);
}

std::unique_ptr<Machine> traced(std::string_view lines, std::string_view connection) {
  return platform(fmt::format(R"(<zone id="z" routing="Full">{}
      <link id="l" bandwidth="1GBps" sharing_policy="SPLITDUPLEX"/>
      <trace_connect trace="t" {}/><trace id="t" periodicity="-1"><!--
      -->{}</trace></zone>)",
                              cluster(2), connection, lines));
}

TEST(PlatformFile, ConnectsATraceToOneHostOfACluster) {
  const auto machine = traced("0 0.5", "kind='SPEED' element='n1'");
  EXPECT_FALSE(machine->has_varying_speed(0));
  EXPECT_EQ(machine->host(1).speed_profile->at(0, 1), 0.5);
}

TEST(PlatformFile, RefusesATraceThatCannotHold) {
  EXPECT_REFUSED(traced("0 1\nx", "kind='SPEED' element='n1'"), arg,
                 "p.xml:5: \"x\" is not a time");
  EXPECT_REFUSED(traced("0 1", "kind='SPEED' element='l'"), arg,
                 "p.xml:3: element of <trace_connect>: there is no host");
  EXPECT_REFUSED(traced("0 1", "kind='LINK_AVAIL' element='l'"), arg, "cannot fail");
  EXPECT_REFUSED(traced("0 1e9", "kind='SPEED' element='n1'"), arg, "fractions of the host's");
  EXPECT_REFUSED(traced("0 1e-300", "kind='BANDWIDTH' element='l'"), arg, "bytes a second");
  EXPECT_REFUSED(traced("0 1e300", "kind='LATENCY' element='l'"), arg, "latencies in seconds");
  EXPECT_REFUSED(traced("0 1\n1 0", "kind='BANDWIDTH' element='l'"), arg, "would never end");
  EXPECT_REFUSED(traced("0 0\n1 1\nPERIODICITY 1", "kind='BANDWIDTH' element='l'"), arg,
                 "would never end");
}

}  // namespace
}  // namespace tutti::machine
