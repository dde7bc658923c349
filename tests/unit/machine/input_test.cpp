#include <gtest/gtest.h>

#include <random>

#include "machine/hostfile.hpp"
#include "machine/units.hpp"
#include "os/decoding.hpp"
#include "unit/base/refusal.hpp"
#include "unit/machine/platforms.hpp"

namespace tutti::machine {
namespace {

using namespace std::string_literals;

struct Refusal {
  std::string input;
  std::string_view words;
};

std::string replaced(std::string_view original, std::string_view old, std::string_view fresh) {
  std::string text(original);
  for (std::size_t at = text.find(old); at != std::string::npos;
       at = text.find(old, at + fresh.size())) {
    text.replace(at, old.size(), fresh);
  }
  return text;
}

std::string utf16(std::string_view ascii, bool big_endian) {
  std::string bytes;
  for (const char letter : ascii) bytes += big_endian ? "\0"s + letter : letter + "\0"s;
  return bytes;
}

/// The same text, as various editors save it.
std::vector<std::string> spellings(std::string_view text) {
  const std::string windows = replaced(text, "\n", "\r\n");
  std::string joined = windows;
  joined.insert(joined.find('\n') + 1, "\xEF\xBB\xBF");
  return {std::string(text), replaced(text, "\n", "\r"), "\xEF\xBB\xBF" + joined,
          "\xFF\xFE" + utf16(windows, false), "\xFE\xFF" + utf16(text, true)};
}

std::vector<HostfileLine> hosts_in(std::string_view bytes) {
  return read_hostfile("hosts", os::decode_text("hosts", bytes));
}

TEST(Shape, RestoresZones) {
  const std::string text = "zones(2*zones(torus:4x2,flat:1),12*flat:3,dragonfly:2x1x1x2)";
  EXPECT_EQ(Shape::restore(text).host_count(), 58);
  EXPECT_EQ(Shape::restore(text).shorthand(), text);
  EXPECT_EQ(Shape::restore("mesh:2x3"), Shape::parse("mesh:2x3"));
}

TEST(Shape, ReadsAndWritesShorthands) {
  EXPECT_EQ(Shape::parse("torus:8X4"), (Shape{Shape::Kind::torus, {8, 4}}));
  EXPECT_EQ(Shape::parse("dragonfly:4x2x8x4").host_count(), 256);
  EXPECT_FALSE(Shape::is_shorthand("torus.xml"));
  EXPECT_REFUSED(Shape::parse("mesh:4x0"), arg, "\"0\" is not a whole number above 0");
  EXPECT_REFUSED(Shape::parse("flat:4x4"), arg, "flat takes 1 number");
  EXPECT_REFUSED(Shape::parse("torus:4096x4097"), arg, "at most 16777216 hosts");
}

TEST(Units, KnowEverySpelling) {
  EXPECT_EQ(parse_bandwidth("1.25GBps"), 1.25e9);
  EXPECT_EQ(parse_bandwidth("8kbps"), 1000);
  EXPECT_EQ(parse_bandwidth("2KiBps"), 2048);
  EXPECT_EQ(parse_bandwidth("1Gibps"), 1 << 27);
  EXPECT_EQ(parse_bandwidth("1EBps"), 1e18);
  EXPECT_EQ(parse_bandwidth(" +1E3 Bps "), 1000);
  EXPECT_EQ(parse_bandwidth("1.25e8"), 1.25e8);
  EXPECT_EQ(parse_time("0"), 0);
  EXPECT_EQ(parse_time("2m"), 120);
  EXPECT_EQ(parse_time("1w"), 7 * parse_time("24h"));
  EXPECT_DOUBLE_EQ(parse_time(".5ms"), 5e-4);
  EXPECT_DOUBLE_EQ(parse_time("3000ps"), parse_time("3ns"));
  EXPECT_EQ(parse_speed("2.5Mf"), 2.5e6);
  EXPECT_EQ(parse_speed("3teraflops"), 3e12);
  EXPECT_DOUBLE_EQ(parse_speed("1zetaflops"), parse_speed("1zettaflops"));
}

TEST(Units, NameTheFault) {
  EXPECT_REFUSED(parse_bandwidth("10GB/s"), arg, "\"10GB/s\" has the unknown unit \"GB/s\"");
  EXPECT_REFUSED(parse_bandwidth("1,5GBps"), arg, "unknown unit");
  EXPECT_REFUSED(parse_bandwidth("0Bps"), arg, "above zero");
  EXPECT_REFUSED(parse_bandwidth("1e300YBps"), arg, "out of range");
  EXPECT_REFUSED(parse_time("1e999s"), arg, "out of range");
  EXPECT_REFUSED(parse_latency("61m"), arg, "at most an hour");
  EXPECT_REFUSED(parse_bandwidth("1e-300Bps"), arg, "which is from 0.1Bps to 1e+25Bps");
  EXPECT_REFUSED(parse_speed("1e26f"), arg, "out of range for a speed");
  EXPECT_REFUSED(parse_time("-1us"), arg, "below zero");
  EXPECT_REFUSED(parse_time("1GBps"), arg, "write a time like");
  EXPECT_REFUSED(parse_speed("nan"), arg, "is not a speed");
  EXPECT_REFUSED(parse_speed(""), arg, "is not a speed");
}

constexpr std::string_view hostfile =
    "# The lab\na\nb:4  # big\n\n\tc slots=2 max_slots=8\nd max-slots = 3\na\n[::1]:2\nfe80::1";

std::string described(const std::vector<HostfileLine>& lines) {
  std::string text;
  for (const HostfileLine& line : lines) {
    text += fmt::format("{}={}*{} ", line.line, line.host, line.slots.value_or(0));
  }
  return text;
}

TEST(Hostfile, ReadsEveryFormInEveryEncoding) {
  for (const std::string& bytes : spellings(hostfile)) {
    EXPECT_EQ(described(hosts_in(bytes)), "2=a*0 3=b*4 5=c*2 6=d*3 7=a*0 8=::1*2 9=fe80::1*0 ");
  }
  EXPECT_EQ(hosts_in("\xFF\xFE\xE9\0\x3D\xD8\x00\xDE"s)[0].host, "\u00E9\U0001F600");
}

TEST(Hostfile, NamesTheLineAndTheFault) {
  const Refusal refusals[] = {
      {"# none\n", "hosts:1: the hostfile names no host"},
      {"a\n\nb:0", "hosts:3: \"0\" is not a whole number from 1 to"},
      {"a:", "\"\" is not a whole number"},
      {"a:4:2", "\"4:2\" is not a whole number"},
      {"a slots=99999999999", "is not a whole number"},
      {"a:2 slots=2", "given twice"},
      {"a slots=4 max_slots=2", "4 slots are more than max_slots=2"},
      {"a 4", "\"4\" is not understood; write a, a:4 or a slots=4"},
      {"a racks=4", "\"racks=4\" is not understood"},
      {"a,b", "one host a line"},
      {":4", "not the name of a host"},
      {"slots=4", "must start with the name of a host"},
      {"ab\nc\0"s, "hosts:2: a zero byte"},
      {utf16("a\nb", false), "hosts:1: a zero byte; save the file as UTF-8, or as UTF-16 with a"},
      {"\xFF\xFE" + utf16("a\nb", false) + "c", "hosts:2: the UTF-16 text is damaged"},
      {"\xFF\xFE\x00\xDC"s, "hosts:1: the UTF-16 text is damaged"},
  };
  for (const Refusal& refusal : refusals) {
    EXPECT_REFUSED(hosts_in(refusal.input), arg, refusal.words) << refusal.input;
  }
}

TEST(PlatformFile, ReadsAlikeInEveryEncoding) {
  for (const std::string& bytes : spellings(campus)) {
    const auto machine = read_platform("p.xml", bytes);
    EXPECT_EQ(path(*machine, 6, 11), "la, wan");
    ASSERT_EQ(machine->configuration().size(), 1);
    const Property& property = machine->configuration()[0];
    EXPECT_EQ(std::tie(property.name, property.value, property.line),
              std::tuple("network/model", "CM02", 4));
  }
  for (const std::string& bytes : spellings(replaced(campus, "4GBps", "4GB"))) {
    EXPECT_REFUSED(read_platform("p.xml", bytes), arg, "p.xml:11: bb_bw of <cluster>: \"4GB\"");
  }
}

TEST(PlatformFile, CountsLinesPastLettersThatGrowInUtf8) {
  const std::string fault = "-->\n\n<a/>\n\n\n\n<b/>\n\n\n\n";
  std::string wide = "\xFF\xFE" + utf16("<!--", false);
  for (int count = 0; count < 9; ++count) wide += "\xE9\0\xAC\x20\x3D\xD8\x00\xDE"s;
  const std::string latin1 =
      "<?xml version='1.0' encoding='ISO-8859-1'?><!--" + std::string(9, '\xE9');
  for (const std::string& bytes : {wide + utf16(fault, false), latin1 + fault}) {
    EXPECT_REFUSED(read_platform("p.xml", bytes), arg, "p.xml:7: a file has one outermost");
  }
}

TEST(PlatformFile, NamesHostsByItsRadical) {
  const auto machine = platform(
      "<cluster id='c' prefix='r1' suffix='0.org' radical='7, 2-3,2147483646-2147483647' "
      "speed='1f' bw='1Bps' lat='0'/>");
  EXPECT_EQ(machine->host_count(), 5);
  EXPECT_EQ(machine->host_name(2), "r130.org");
  EXPECT_EQ(machine->find_host("r170.org"), 0);
  EXPECT_EQ(machine->find_host("r121474836470.org"), 4);
  EXPECT_EQ(machine->find_host("r140.org"), std::nullopt);
  const auto spare = platform(cluster(9, "topology='TORUS' topo_parameters='2,2'"));
  EXPECT_EQ(spare->host_count(), 4);
  EXPECT_EQ(spare->find_host("n4"), std::nullopt);
}

TEST(PlatformFile, SetsTheDefaultLoopback) {
  const std::string zone = "<zone id='z' routing='Full'><host id='a' speed='1f'/></zone>";
  const auto loopback = [](const std::unique_ptr<Machine>& machine) {
    const Link link = machine->link(links_between(*machine, 0, 0).at(0));
    return std::tuple(link.bandwidth, link.latency, link.shared);
  };
  EXPECT_EQ(loopback(platform(zone)), std::tuple(10e9, 0, false));
  EXPECT_EQ(loopback(platform("<config><prop id='network/loopback-bw' value='5e8'/>"
                              "<prop id='network/loopback-lat' value='0.25'/></config>" +
                              zone)),
            std::tuple(5e8, 0.25, false));
}

TEST(PlatformFile, ExpandsNoEntityOfADoctype) {
  const std::string text =
      "<!DOCTYPE platform [<!ENTITY n SYSTEM 'other.xml'>]>\n"
      "<platform version='4'>" +
      cluster(2, "core='&n;'") + "</platform>";
  EXPECT_REFUSED(read_platform("p.xml", text), arg, "p.xml:2: core of <cluster>: \"&n;\" is not");
}

TEST(PlatformFile, RefusesWhatIsNoPlatform) {
  const Refusal refusals[] = {
      {"", "p.xml:1: the file holds no <platform>"},
      {"\n\nnode-0\nnode-1", "p.xml:3: stray text \"node-0\""},
      {"\r\n\r\nnode-0\r\nnode-1", "p.xml:3: stray text \"node-0\""},
      {"<platform version='4'/>\n\0"s, "p.xml:2: a zero byte"},
      {utf16("\n<platform/>", true), "p.xml:1: a zero byte; save the file as UTF-8"},
      {"<html/>", "not <platform>"},
      {"<platform/>", "<platform> lacks the attribute version"},
      {"<platform version='3'/>", "\"3\" is not supported; use one of 4.1, 4"},
      {"<platform version='4'/>", "the platform has no host"},
      {"<platform version='4'/>\n<platform/>", "p.xml:2: a file has one outermost element"},
      {"<platform version='4'>\n<zone>\n</platform>", "p.xml:3: malformed XML"},
  };
  for (const Refusal& refusal : refusals) {
    EXPECT_REFUSED(read_platform("p.xml", refusal.input), arg, refusal.words) << refusal.input;
  }
}

TEST(PlatformFile, NamesTheLineOfEachFault) {
  struct Fault {
    std::string_view old, fresh, words;
  };
  const Fault faults[] = {
      {"\"Floyd\"", "'Vivaldi'", ":5: routing of <zone>: \"Vivaldi\" is not supported"},
      {"\"FATPIPE\"", "'WIFI'", ":23: sharing_policy of <link>: \"WIFI\" is not supported"},
      {"<router id=\"hub\"/>", "<peer/>", ":21: <peer> is not supported"},
      {"<router id=\"hub\"/>", "<trace/>", ":21: the profile has no line"},
      {"<router id=\"hub\"/>", "<include/>", ":21: <include> is not supported"},
      {"<router id=\"hub\"/>", "<hub/>", ":21: <zone> cannot hold an element \"hub\""},
      {"<router id=\"hub\"/>", "<zone id='y'/>", ":21: zone \"lab\" has both zones and hosts"},
      {"<router id=\"hub\"/>", "<backbone/>", ":21: <backbone> needs a zone with routing="},
      {"pstate=\"1\"", "state_file='f'", ":19: state_file of <host>: not supported"},
      {"pstate=\"1\"", "pstate='3'", ":19: pstate of <host>: \"3\" is not a whole number from 0"},
      {"pstate=\"1\"", "pstate='2'", ":19: speed of <host>: \"0f\" is no speed"},
      {"pstate=\"1\"", "power='1'", ":19: <host> has no attribute \"power\""},
      {"pstate=\"1\"", "core='1'", ":19: <host> has core twice"},
      {"id=\"b\" speed=\"1Gf\"", "id='b'", ":20: <host> lacks the attribute speed"},
      {"host id=\"b\"", "host id='a'", ":20: the name \"a\" is already used on line 19"},
      {"host id=\"edge\"", "host id='edge' speed='1f'/><host id='t2'",
       ":35: the name \"t2\" is already used on line 8"},
      {"prefix=\"f\"", "prefix='t'", ":10: the name \"t1\" is already used on line 8"},
      {"link id=\"lb\"", "link id='la'", ":23: the link \"la\" is already declared on line 22"},
      {"src=\"a\"", "src='x'", ":24: src of <route>: there is no host or router \"x\""},
      {"src=\"a\"", "src='t0'", ":24: src of <route>: \"t0\" is not directly in zone \"lab\""},
      {"src=\"a\"", "src='b'", ":25: there is already a route from \"b\" to \"hub\""},
      {"<link_ctn id=\"la\"/>", "", ":24: <route> needs a <link_ctn>"},
      {"ctn id=\"la\"", "ctn id='x'", ":24: id of <link_ctn>: there is no link \"x\""},
      {"direction=\"UP\"", "", ":14: the link \"aisle\" is split-duplex"},
      {"up=\"wire\"", "up='aisle'", ":30: up of <host_link>: the link is split-duplex"},
      {"gw_src=\"b\"", "gw_src='t0'", ":41: gw_src of <zoneRoute>: \"t0\" is not inside zone"},
      {"bb_bw=\"4GBps\"", "", ":11: bb_lat of <cluster>: it needs bb_bw too"},
      {"\"0-3\"", "'3-0'", ":8: radical of <cluster>: the range \"3-0\" runs backwards"},
      {"\"0-3\"", "'0-2'", ":8: radical of <cluster>: it names 3 hosts, but topo_parameters"},
      {"\"TORUS\"", "'FAT_TREE'", ":9: topo_parameters of <cluster>: a fat tree takes"},
      {"\"TORUS\"", "'DRAGONFLY'", ":9: topo_parameters of <cluster>: a dragonfly takes"},
      {"</platform>", "<zone/></platform>", ":49: a platform has one outermost zone or cluster"},
  };
  for (const Fault& fault : faults) {
    EXPECT_REFUSED(read_platform("p.xml", replaced(campus, fault.old, fault.fresh)), arg,
                   fault.words);
  }
}

TEST(PlatformFile, SeesOneNameUnderTwoPrefixes) {
  const std::string other = replaced(replaced(cluster(5), "'n'", "'n1'"), "'c'", "'d'");
  EXPECT_REFUSED(platform("<zone id='z' routing='Full'>" + cluster(100) + other + "</zone>"), arg,
                 "the name \"n10\" is already used");
}

TEST(PlatformFile, HoldsToItsLimits) {
  EXPECT_EQ(platform(cluster(1 << 24))->host_name((1 << 24) - 1), "n16777215");
  const std::string zone = "<zone id='z' routing='Cluster'>";
  std::string nest;
  for (int depth = 0; depth < 33; ++depth) {
    nest = fmt::format("<zone id='{}' routing='Full'>{}</zone>", depth, nest);
  }
  const Refusal refusals[] = {
      {cluster((1 << 24) + 1), "at most 16777216 hosts"},
      {zone + cluster(1 << 24) + cluster(1) + "</zone>", "at most 16777216 hosts"},
      {cluster(1, "topology='TORUS' topo_parameters='65536,65536'"), "at most 16777216 hosts"},
      {cluster(1, "topology='FAT_TREE' topo_parameters='2;1,1;65536,65536;1,1'"), "links"},
      {zone + replaced(cluster(1 << 20), "cluster", "cabinet") + "</zone>", "cabinets hold at"},
      {cluster(1, "router_id='" + std::string(256, 'r') + "'"), "from 1 to 255 bytes"},
      {nest, "zones nest at most 32 deep"},
  };
  for (const Refusal& refusal : refusals) {
    EXPECT_REFUSED(platform(refusal.input), arg, refusal.words);
  }
}

/// Changes a digit or a letter, drops a stretch, or copies one from elsewhere.
std::string mutated(std::string_view original, std::mt19937& random) {
  constexpr std::string_view letters = "0123456789,;:=-\"<>/ \n\xFF";
  std::string text(original);
  for (auto changes = 1 + random() % 2; changes > 0 && !text.empty(); --changes) {
    const std::size_t at = random() % text.size();
    const std::size_t digit = text.find_first_of("0123456789", at);
    const auto kind = random() % 6;
    if (kind == 0) text.erase(at, random() % 40);
    if (kind == 1) text.insert(at, original.substr(random() % original.size(), random() % 40));
    if (kind == 2) text[at] = letters[random() % letters.size()];
    if (kind > 2 && digit != std::string::npos) text[digit] = letters[random() % 10];
  }
  return text;
}

void use_routes(const Machine& machine, std::mt19937& random) {
  for (int round = 0; round < 10; ++round) {
    const auto from = static_cast<HostId>(random() % machine.host_count());
    const auto to = static_cast<HostId>(random() % machine.host_count());
    EXPECT_EQ(machine.find_host(machine.host_name(from)), from);
    const std::vector<LinkId> links = links_between(machine, from, to);
    EXPECT_FALSE(links.empty());
    for (const LinkId link : links) {
      EXPECT_GT(machine.link(link).bandwidth, 0) << machine.link_name(link);
    }
  }
}

TEST(Mutation, AFileIsReadOrRefusedWithItsPlace) {
  const auto file = [](std::string_view attributes) {
    return "<platform version='4'>" + cluster(999, attributes) + "</platform>";
  };
  const std::string samples[] = {
      std::string(campus), std::string(hostfile),
      file("topology='FAT_TREE' topo_parameters='3;2,3,4;1,2,3;2,1,2' limiter_link='1Bps'"),
      file("topology='DRAGONFLY' topo_parameters='3,1;2,2;4,1;2' loopback_bw='1Bps'")};
  std::mt19937 random(1);
  for (int round = 0; round < 4000; ++round) {
    const std::string& sample = samples[round % std::size(samples)];
    const std::string text = mutated(sample, random);
    try {
      if (sample == hostfile) {
        EXPECT_FALSE(read_hostfile("file", text).empty());
      } else {
        use_routes(*read_platform("file", text), random);
      }
    } catch (const Error& error) {
      ASSERT_TRUE(std::string_view(error.what()).starts_with("file:")) << error.what();
    }
  }
}

}  // namespace
}  // namespace tutti::machine
