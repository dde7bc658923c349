#include "host/fabric/network.hpp"

#include <sys/random.h>
#include <unistd.h>

#include <algorithm>
#include <cstring>

#include "base/error.hpp"
#include "host/bootstrap/module.hpp"
#include "host/fabric/link.hpp"
#include "host/thread.hpp"

namespace tutti::host::fabric {
namespace {

static_assert(sizeof(Card) <= Starter::max_card_bytes);

const Library& load_library() {
  try {
    return *static_cast<const Library*>(
        load_module(library_folder(), "fabric", "tutti_fabric_library"));
  } catch (const Error& error) {
    fail(ErrorClass::other, "a job on several hosts needs libfabric: {}", error.what());
  }
}

Port open_port(const Settings& settings, const std::string& host_address) {
  const SignalsBlocked for_threads_of_the_provider;
  const Library& library = load_library();
  const Wishes wishes{settings.provider, settings.interface, SocketAddress::parse(host_address)};
  return {library, choose_endpoint(library, wishes, list_interfaces()),
          FabricLink::most_operations};
}

std::uint64_t draw_secret() {
  std::uint64_t secret = 0;
  if (TEMP_FAILURE_RETRY(getrandom(&secret, sizeof secret, 0)) != sizeof secret) {
    fail_to("draw the job's secret");
  }
  return secret;
}

Card make_card(const Port& port, std::string_view host) {
  Card card{.address_format = port.info().addr_format,
            .mark = draw_secret(),
            .largest_message = port.info().ep_attr->max_msg_size};
  const std::string address = port.address();
  if (address.size() > card.address.size()) {
    fail(ErrorClass::other, "libfabric's provider {} has addresses of {} bytes; the limit is {}",
         port.provider(), address.size(), card.address.size());
  }
  std::ranges::copy(address, card.address.begin());
  port.provider().copy(card.provider.data(), card.provider.size() - 1);
  host.copy(card.host.data(), card.host.size() - 1);
  return card;
}

/// The other half of the time is for ending the job.
platform::Nanoseconds patience_for(const Settings& settings) {
  return std::min<Count>(settings.fault_seconds, 1'000'000) * 500'000'000;
}

}  // namespace

class Network::Parts final : public Directory {
 public:
  Parts(LocalBootstrap& bootstrap, platform::Clock& clock, const Settings& settings)
      : bootstrap_(bootstrap),
        patience_(patience_for(settings)),
        port_(open_port(settings, bootstrap.host_address())),
        own_(make_card(port_, bootstrap.host_alias())),
        link_(port_, *this, clock, bootstrap.job().self, own_.mark, patience_) {
    const SocketAddress interface = ip_address_of(port_.info());
    if (bootstrap.job().node_rank == 0 && interface && patience_ > 0) {
      own_.sentry = sentry_.emplace(interface, own_.mark).address();
    }
    bootstrap.starter().exchange_cards({reinterpret_cast<const char*>(&own_), sizeof own_});
    if (bootstrap.job().node_rank == 0) watch_next_host();
  }

  FabricLink& link() { return link_; }

  Card card_of(ProcessId process) override {
    const Card card = read_card(process);
    if (card.provider != own_.provider || card.address_format != own_.address_format) {
      abort(fmt::format(
          "{} uses {}, but {} uses {}; give all hosts one --provider and one kind of --interface",
          describe(own_), own_.provider.data(), describe(card), card.provider.data()));
    }
    return card;
  }

  SocketAddress sentry_near(ProcessId process) override {
    return read_card(first_on(bootstrap_.host_of(process))).sentry;
  }

  void give_up_on(ProcessId process, std::string_view reason) override {
    // If the peer has died, the launcher knows how, and the first report is the one that is shown.
    sleep(std::min<unsigned>(2, patience_ / 2'000'000'000));
    abort(fmt::format("{} cannot reach rank {} on {}: {}", describe(own_), process.rank,
                      describe(read_card(process)), reason));
  }

 private:
  ProcessId first_on(int host) const {
    return {bootstrap_.job().self.job, bootstrap_.hosts().ranks_on(host).front()};
  }

  Card read_card(ProcessId process) {
    const std::string bytes = bootstrap_.starter().card_of(process.rank);
    Card card;
    if (bytes.size() == sizeof card) std::memcpy(&card, bytes.data(), sizeof card);
    if (bytes.size() != sizeof card || card.version != Card::current_version) {
      abort(fmt::format("rank {} runs another release of Tutti", process.rank));
    }
    return card;
  }

  /// As in "host b (10.0.0.2)".
  static std::string describe(const Card& card) {
    fi_info info{.addr_format = card.address_format};
    info.src_addr = const_cast<char*>(card.address.data());
    const SocketAddress address = ip_address_of(info).with_any_port();
    if (!address) return fmt::format("host {}", card.host.data());
    return fmt::format("host {} ({})", card.host.data(), address.to_string());
  }

  void watch_next_host() {
    const platform::JobInfo& job = bootstrap_.job();
    const ProcessId next = first_on((bootstrap_.host_of(job.self) + 1) % job.host_count);
    const Card card = card_of(next);
    if (!sentry_ || !card.sentry) return;
    const std::string opening =
        fmt::format("{} cannot reach rank {} on host {}: tried {}", describe(own_), next.rank,
                    card.host.data(), card.sentry.to_string());
    sentry_->watch(card.sentry, card.mark, patience_, [this, opening](int error) {
      abort(fmt::format("{}: {}; the host is cut off, or --interface has to name another network",
                        opening, std::strerror(error)));
    });
    link_.set_sentry(*sentry_);
  }

  [[noreturn]] void abort(std::string_view message) {
    bootstrap_.abort(1, fmt::format("rank {}: {}", bootstrap_.job().self.rank, message));
  }

  LocalBootstrap& bootstrap_;
  platform::Nanoseconds patience_;
  Port port_;
  Card own_;
  std::optional<Sentry> sentry_;
  FabricLink link_;
};

Network::Network(LocalBootstrap& bootstrap, platform::Clock& clock, const Settings& settings)
    : parts_(std::make_unique<Parts>(bootstrap, clock, settings)) {}

Network::~Network() = default;

platform::Link& Network::link() { return parts_->link(); }

const NetworkSignal& Network::signal() const { return parts_->link().signal(); }

}  // namespace tutti::host::fabric
