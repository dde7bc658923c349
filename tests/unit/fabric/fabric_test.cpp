#include <gtest/gtest.h>

#include <cstring>
#include <deque>
#include <random>
#include <stdexcept>

#include "host/bootstrap/host_map.hpp"
#include "host/network/fabric/link.hpp"
#include "unit/base/refusal.hpp"
#include "unit/fabric/strict_provider.hpp"

namespace tutti::test {
namespace {

using host::network::Card;
using host::network::FabricLink;
using host::network::SocketAddress;
using platform::PacketKind;

std::vector<std::byte> pattern(std::size_t bytes, unsigned seed) {
  std::vector<std::byte> data(bytes);
  for (std::byte& byte : data) byte = std::byte((seed = seed * 1103515245 + 12345) >> 16);
  return data;
}

std::pair<std::size_t, Count> subject_of(auto event) {
  const auto [request, bytes] = event;
  return {std::size_t(request), bytes};
}

/// Links on a StrictProvider, and a clock that stands still.
class Job final : public host::network::Directory, public platform::Clock {
 public:
  static constexpr platform::Nanoseconds patience = 5'000'000'000;

  Job(int ranks, unsigned seed) : provider(seed) {
    for (int rank = 0; rank < ranks; ++rank) members_.emplace_back(*this, rank);
  }

  FabricLink& operator[](int rank) { return members_[rank].link; }

  bool try_send(int from, int to, int number, std::size_t bytes) {
    const platform::Outlet outlet = (*this)[from].claim({1, to}, Count(bytes));
    if (outlet.packet == nullptr) return false;
    *outlet.packet = {
        .kind = PacketKind::data, .length = unsigned(bytes), .envelope = {0, 0, number}};
    std::ranges::copy(pattern(bytes, number), outlet.bulk);
    (*this)[from].publish();
    return true;
  }

  /// Lets time pass while all ranks poll, and returns how many packets arrive.
  int idle(int seconds) {
    int arrivals = 0;
    for (int step = 0; step < 100 * seconds; ++step, time += 10'000'000) {
      for (Member& member : members_) {
        for (; member.link.peek().packet != nullptr; ++arrivals) member.link.consume();
      }
    }
    return arrivals;
  }

  Card card_of(ProcessId process) override {
    Card card{.mark = mark_of(process.rank), .largest_message = StrictProvider::largest_message};
    std::ranges::copy(members_[process.rank].port.address(), card.address.begin());
    return card;
  }
  SocketAddress sentry_near(ProcessId /*process*/) override { return {}; }
  void give_up_on(ProcessId process, std::string_view reason) override {
    fail(ErrorClass::other, "rank {}: {}", process.rank, reason);
  }
  void abort(std::string_view message) override { fail(ErrorClass::other, "{}", message); }
  platform::Nanoseconds now() override { return time; }
  platform::Nanoseconds resolution() override { return 1; }

  StrictProvider provider;
  platform::Nanoseconds time = 1;

 private:
  static std::uint64_t mark_of(int rank) { return 0x1234'5678'9abc'def0 + rank; }

  struct Member {
    Member(Job& job, int rank)
        : port(job.provider.open_port()),
          link(port, job, job, {1, rank}, mark_of(rank), patience) {}
    host::network::Port port;
    FabricLink link;
  };
  std::deque<Member> members_;
};

TEST(FabricLink, KeepsOrderOnAProviderThatKeepsNone) {
  constexpr int ranks = 3;
  constexpr int packets = 150;
  for (unsigned seed = 0; seed < 10; ++seed) {
    Job job(ranks, seed);
    const auto size_of = [&](int number) {
      return std::size_t(number % 3 == 0 ? number % 11
                                         : number * 997 % job[0].abilities().largest_bulk);
    };
    std::mt19937 random(seed);
    std::map<std::pair<int, int>, int> sent;
    std::map<std::pair<int, int>, int> received;
    for (int missing = ranks * (ranks - 1) * packets, steps = 0; missing > 0; ++steps) {
      ASSERT_LT(steps, 1'000'000);
      const int rank = int(random() % ranks);
      const int to = (rank + 1 + int(random() % (ranks - 1))) % ranks;
      int& count = sent[{rank, to}];
      while (count < packets && random() % 4 != 0 &&
             job.try_send(rank, to, count, size_of(count))) {
        ++count;
      }
      const platform::Arrival arrival = job[rank].peek();
      if (arrival.packet == nullptr) continue;
      const int number = received[{arrival.from.rank, rank}]++;
      ASSERT_EQ(arrival.packet->envelope.tag, number);
      ASSERT_EQ(std::vector(arrival.bulk, arrival.bulk + arrival.packet->length),
                pattern(size_of(number), number));
      job[rank].consume();
      --missing;
    }
  }
}

TEST(FabricLink, DeliversMoreThanTheLargestMessage) {
  for (unsigned seed = 0; seed < 10; ++seed) {
    Job job(2, seed);
    const std::array<std::size_t, 3> sizes{40'000, 40'001, 333'333};
    std::vector<std::vector<std::byte>> data;
    std::vector<std::vector<std::byte>> buffers;
    for (unsigned index = 0; index < sizes.size(); ++index) {
      buffers.emplace_back(sizes[index]);
      data.push_back(pattern(sizes[index], index));
      std::uint64_t key = 0;
      while (key == 0) key = job[1].expose({1, 0}, buffers.back(), platform::RequestId{index});
      job[0].write({1, 1}, key, data.back(), platform::RequestId{index});
    }
    for (int notices = 0, steps = 0; notices < 6; ++steps) {
      ASSERT_LT(steps, 100'000);
      const platform::Packet* notice = job[steps % 2].peek().packet;
      if (notice == nullptr) continue;
      const auto [index, bytes] = steps % 2 == 0
                                      ? subject_of(notice->as<platform::header::Sent>())
                                      : subject_of(notice->as<platform::header::Written>());
      EXPECT_EQ(bytes, sizes.at(index));
      if (steps % 2 == 1) {
        EXPECT_EQ(buffers[index], data[index]);
      }
      job[steps % 2].consume();
      ++notices;
    }
  }
}

TEST(FabricLink, DropsWhatBearsNoMark) {
  Job job(2, 0);
  for (const std::size_t bytes : {0, 1, 24, 88, 200, 16'384, 19'000}) {
    for (int repeat = 0; repeat < 20; ++repeat) {
      job.provider.intrude(1, repeat == 0 ? std::vector<std::byte>(bytes) : pattern(bytes, repeat));
    }
  }
  while (!job.try_send(0, 1, 7, 100)) job[0].peek();
  int arrivals = 0;
  for (int steps = 0; steps < 5000; ++steps) {
    job[0].peek();
    if (const platform::Packet* packet = job[1].peek().packet) {
      EXPECT_EQ(packet->envelope.tag, 7);
      job[1].consume();
      ++arrivals;
    }
  }
  EXPECT_EQ(arrivals, 1);
}

TEST(FabricLink, NamesThePeerOfAFailedSend) {
  Job job(3, 0);
  job.provider.fail_sends(ECONNRESET);
  const auto send_and_poll = [&] {
    for (int steps = 0; steps < 100; ++steps) {
      job.try_send(0, 2, steps, 0);
      job[0].peek();
    }
  };
  EXPECT_REFUSED(send_and_poll(), other, "rank 2: Connection reset");
}

TEST(FabricLink, NoticesTheLossOfTheLastPacket) {
  for (unsigned seed = 0; seed < 10; ++seed) {
    Job job(2, seed);
    while (!job.try_send(0, 1, 0, 100)) job[0].peek();
    EXPECT_EQ(job.idle(20), 1);
    ASSERT_TRUE(job.try_send(0, 1, 1, 100));
    // The first queries go the same way.
    job.provider.lose_sends(true);
    EXPECT_EQ(job.idle(3), 0);
    job.provider.lose_sends(false);
    EXPECT_REFUSED(job.idle(8), other, "rank 0: messages from it were lost");
  }
}

TEST(FabricLink, LeavesOnlyWhenThePeerHasEverything) {
  for (unsigned seed = 0; seed < 20; ++seed) {
    Job job(2, seed);
    while (!job.try_send(0, 1, 7, 1000)) job[0].peek();
    job[0].take_leave();
    for (int steps = 0; steps < 100; ++steps) job[0].peek();
    EXPECT_FALSE(job[0].settled());
    if (seed % 2 == 0) job[1].take_leave();
    int arrivals = 0;
    for (int steps = 0; !job[0].settled(); ++steps) {
      ASSERT_LT(steps, 1000);
      if (job[1].peek().packet != nullptr) {
        job[1].consume();
        ++arrivals;
      }
      job[0].peek();
    }
    EXPECT_EQ(arrivals, 1);
  }
}

TEST(FabricLink, LeavesAPeerThatStaysOutsideMpi) {
  Job job(2, 0);
  while (!job.try_send(0, 1, 7, 0)) job[0].peek();
  job[0].take_leave();
  for (int steps = 0; steps < 100; ++steps) job[0].peek();
  job.time += 60'000'000'000;
  EXPECT_TRUE(job[0].settled());
}

/// What libfabric offers on a host with InfiniBand, two Ethernet ports and a container bridge.
class Choice : public testing::Test {
 protected:
  Choice() {
    add("verbs;ofi_rxm", "mlx5_0", "ib0", "10.9.0.5");
    add("tcp;ofi_rxm", "docker0", "docker0", "172.17.0.1");
    add("tcp;ofi_rxm", "eth0", "eth0", "fe80::5");
    add("tcp;ofi_rxm", "eth0", "eth0", "10.1.0.5");
    add("tcp;ofi_rxm", "eth1", "eth1", "10.2.0.5");
    add("tcp;ofi_rxm", "lo", "lo", "127.0.0.1");
    current = this;
  }

  std::string choose(std::string provider, std::string interface, const std::string& reached_at) {
    const host::network::Library library{
        .get_info = list, .copy_info = copy, .free_info = [](fi_info* /*info*/) {}};
    const auto chosen = choose_endpoint(
        library, {std::move(provider), std::move(interface), SocketAddress::parse(reached_at)},
        interfaces_);
    return host::network::ip_address_of(*chosen).to_string();
  }

 private:
  struct Entry {
    std::string provider;
    std::string domain;
    SocketAddress address;
    fi_ep_attr limits{};
    fi_domain_attr demands{.name = domain.data()};
    fi_fabric_attr maker{.prov_name = provider.data()};
    fi_info info{.addr_format = FI_SOCKADDR,
                 .src_addr = &address,
                 .ep_attr = &limits,
                 .domain_attr = &demands,
                 .fabric_attr = &maker};
  };

  void add(const char* provider, const char* domain, std::string_view name, const char* address) {
    entries_.emplace_back(new Entry{provider, domain, SocketAddress::parse(address)});
    interfaces_.push_back(
        {std::string(name), entries_.back()->address, 16, name == "lo", name == "eth0"});
  }

  static fi_info* copy(const fi_info* original) {
    if (original != nullptr) return const_cast<fi_info*>(original);
    current->hints_.maker.prov_name = nullptr;
    return &current->hints_.info;
  }

  static int list(std::uint32_t /*version*/, const char* /*node*/, const char* /*service*/,
                  std::uint64_t /*flags*/, const fi_info* hints, fi_info** end) {
    const std::unique_ptr<char, void (*)(void*)> wanted(hints->fabric_attr->prov_name, std::free);
    fi_info** const first = end;
    for (const auto& entry : current->entries_) {
      if (wanted && !entry->provider.starts_with(wanted.get())) continue;
      *std::exchange(end, &entry->info.next) = &entry->info;
    }
    *end = nullptr;
    return end == first ? -FI_ENODATA : 0;
  }

  static inline Choice* current = nullptr;
  Entry hints_;
  std::vector<std::unique_ptr<Entry>> entries_;
  std::vector<host::network::Interface> interfaces_;
};

TEST_F(Choice, TakesTheBestProviderAndThenTheLikeliestNetwork) {
  EXPECT_EQ(choose("", "", "10.1.0.5"), "10.9.0.5");
  EXPECT_EQ(choose("tcp", "", ""), "10.1.0.5");
  EXPECT_EQ(choose("tcp", "", "10.2.0.5"), "10.2.0.5");
  EXPECT_EQ(choose("tcp", "", "127.0.0.2"), "127.0.0.1");
}

TEST_F(Choice, FollowsTheInterfaceSetting) {
  EXPECT_EQ(choose("", "eth0", ""), "10.1.0.5");
  EXPECT_EQ(choose("", "mlx5_0", ""), "10.9.0.5");
  EXPECT_EQ(choose("", "10.2.0.0/15", "10.1.0.5"), "10.2.0.5");
  EXPECT_EQ(choose("", "172.17.0.1", ""), "172.17.0.1");
  EXPECT_EQ(choose("", "eth7, eth1,eth0", ""), "10.2.0.5");
}

TEST_F(Choice, ListsWhatThereIs) {
  EXPECT_REFUSED(choose("", "eth7", ""), other, "eth1 (10.2.0.5), lo (127.0.0.1)");
  EXPECT_REFUSED(choose("", "10.2.0.0/99", ""), other, "10.2.0.0/99");
  EXPECT_REFUSED(choose("efa", "", ""), other, "verbs;ofi_rxm, tcp;ofi_rxm");
}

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
