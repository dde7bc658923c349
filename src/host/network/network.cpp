#include "host/network/network.hpp"

#include <sys/random.h>
#include <sys/resource.h>
#include <unistd.h>

#include <algorithm>
#include <cstring>
#include <filesystem>

#include "base/error.hpp"
#include "host/bootstrap/module.hpp"
#include "host/network/fabric/link.hpp"
#include "host/network/interface_choice.hpp"
#include "host/network/tcp/transport.hpp"
#include "host/thread.hpp"

namespace tutti::host::network {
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

/// Leaves the program as many as it had, if the hard limit allows.
void reserve_descriptors(int remote_ranks) {
  constexpr rlim_t per_rank = 3;  // A connection, and two probes while that is refused.
  constexpr rlim_t for_provider_and_sentry = 32;
  rlimit limit{};
  if (getrlimit(RLIMIT_NOFILE, &limit) != 0) return;
  limit.rlim_cur +=
      std::min(limit.rlim_max - limit.rlim_cur, for_provider_and_sentry + per_rank * remote_ranks);
  setrlimit(RLIMIT_NOFILE, &limit);
}

Port open_port(const Library& library, const platform::JobInfo& job, const Settings& settings,
               const SocketAddress& near) {
  const SignalsBlocked for_threads_of_the_provider;
  const Wishes wishes{settings.provider, settings.interface, near};
  return {library, choose_endpoint(library, wishes, list_interfaces()), FabricLink::most_operations,
          static_cast<std::size_t>(job.size)};
}

std::uint64_t draw_secret() {
  std::uint64_t secret = 0;
  if (TEMP_FAILURE_RETRY(getrandom(&secret, sizeof secret, 0)) != sizeof secret) {
    fail_to("draw the job's secret");
  }
  return secret;
}

/// A full backlog looks like a firewall, and a busy rank may get a probe and a connection from
/// each.
SocketAddress listener_of(const Port& port, int ranks) {
  constexpr long providers_backlog = 4096;
  if (!port.provider().starts_with("tcp") && !port.provider().starts_with("net")) return {};
  const long backlog = leading_number(read_file("/proc/sys/net/core/somaxconn"));
  if (2L * ranks > std::min(backlog, providers_backlog)) return {};
  return SocketAddress::from(port.address().data());
}

bool wants_libfabric(const Settings& settings) {
  if (!settings.provider.empty()) return settings.provider != "tcp";
  std::error_code absent;
  return std::getenv("FI_PROVIDER") != nullptr || std::filesystem::exists("/dev/cxi0", absent) ||
         std::filesystem::directory_iterator("/sys/class/infiniband", absent) !=
             std::filesystem::directory_iterator();
}

Card make_card(const SocketAddress& listener, std::string_view host) {
  Card card{.address_format = static_cast<std::uint32_t>(listener.family()),
            .mark = draw_secret(),
            .provider = {"tcp"},
            .listener = listener};
  host.copy(card.host.data(), card.host.size() - 1);
  return card;
}

Card make_card(const Port& port, std::string_view host, int ranks) {
  Card card{.address_format = port.info().addr_format,
            .mark = draw_secret(),
            .largest_message = port.info().ep_attr->max_msg_size,
            .listener = listener_of(port, ranks)};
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
  Parts(LocalBootstrap& bootstrap, platform::Clock& clock, const Settings& settings,
        const SocketAddress& near)
      : bootstrap_(bootstrap), clock_(clock), patience_(patience_for(settings)) {
    const platform::JobInfo& job = bootstrap.job();
    reserve_descriptors(job.size - job.node_size);
    if (wants_libfabric(settings)) {
      const Library& library = load_library();
      port_.reset(new Port(open_port(library, job, settings, near)));
      interface_ = ip_address_of(port_->info());
      own_ = make_card(*port_, bootstrap.host_alias(), job.size);
      link_.emplace(*port_, *this, clock, job.self, own_.mark, patience_);
    } else {
      interface_ = choose_interface(settings.interface, near, list_interfaces()).address;
      Descriptor listener = tcp::listen_on(interface_);
      own_ = make_card(tcp::address_of(listener), bootstrap.host_alias());
      tcp_.emplace(std::move(listener), job.self, own_, *this, clock, patience_);
    }
    if (bootstrap.job().host_count == 1) return;
    if (bootstrap.job().node_rank == 0 && patience_ > 0) post_sentry();
    bootstrap.starter().exchange_cards({reinterpret_cast<const char*>(&own_), sizeof own_});
    if (bootstrap.job().node_rank == 0) watch_next_host();
  }

  platform::Transport& transport() {
    return tcp_ ? static_cast<platform::Transport&>(*tcp_) : *link_;
  }
  const NetworkSignal& signal() const { return tcp_ ? tcp_->signal() : link_->signal(); }
  Acquaintances& acquaintances() { return acquaintances_; }

  std::string own_contact() {
    if (!sentry_) post_sentry();
    if (sentry_ && !std::exchange(sentry_runs_, true)) sentry_->stand();
    if (sentry_) sentry_->set_left(false);
    return Contact{bootstrap_.job().self, own_}.to_string();
  }

  ProcessId learn(std::string_view text) {
    const Contact contact = Contact::parse(text);
    if (const auto clash = clash_with(contact.card)) fail(ErrorClass::port, "{}", *clash);
    acquaintances_.add(contact);
    return contact.process;
  }

  Card card_of(ProcessId process) override {
    const Card card = read_card(process);
    if (const auto clash = clash_with(card)) abort(*clash);
    return card;
  }

  bool knows(ProcessId process) override {
    return !is_foreign(process) || acquaintances_.find(process) != nullptr;
  }
  bool has_gone(ProcessId process) override { return acquaintances_.has_gone(process); }

  void check_on_other_jobs() override {
    const std::optional<ProcessId> failed = acquaintances_.find_failure();
    if (!failed) return;
    let_launchers_report();
    abort(
        fmt::format("a job that is connected to this one has failed: its rank {} on {} has "
                    "ended without MPI_Finalize, or is cut off",
                    failed->rank, describe(read_card(*failed))));
  }

  void on_leaving() override {
    if (sentry_) sentry_->set_left(true);
    acquaintances_.untie_all();
    leaving_since_ = clock_.now();
  }

  bool may_exit() override {
    constexpr platform::Nanoseconds linger = 2'000'000'000;
    return !is_in_ring_ || sentry_->is_watched() || clock_.now() - leaving_since_ > linger;
  }

  SocketAddress sentry_near(ProcessId process) override {
    if (is_foreign(process)) return read_card(process).sentry;
    return read_card(first_on(bootstrap_.host_of(process))).sentry;
  }

  void give_up_on(ProcessId process, std::string_view reason) override {
    give_up_on(process, read_card(process), reason);
  }

  void on_failure(ProcessId process, const Card& card, std::string_view reason) override {
    // A process that exits closes its sockets one after another.
    for (int tries = is_foreign(process) ? 100 : 0; tries > 0; --tries) {
      if (has_gone(process)) return check_on_other_jobs();
      usleep(10'000);
    }
    give_up_on(process, card, reason);
  }

 private:
  [[noreturn]] void give_up_on(ProcessId process, const Card& card, std::string_view reason) {
    let_launchers_report();
    abort(fmt::format("{} cannot reach rank {}{} on {}: {}", describe(own_), process.rank,
                      is_foreign(process) ? " of another job" : "", describe(card), reason));
  }

  bool is_foreign(ProcessId process) const { return process.job != bootstrap_.job().self.job; }

  /// If a peer has died, its launcher knows how, and the first report is the one that is shown.
  void let_launchers_report() const {
    constexpr platform::Nanoseconds longest = 2'000'000'000;
    usleep((patience_ > 0 ? std::min(patience_ / 2, longest) : longest) / 1000);
  }

  void post_sentry() {
    if (interface_) own_.sentry = sentry_.emplace(interface_, own_.mark).address();
  }

  std::optional<std::string> clash_with(const Card& card) const {
    if (card.provider == own_.provider && card.address_format == own_.address_format) return {};
    return fmt::format(
        "{} uses {}, but {} uses {}; give all hosts one --provider and one kind of --interface",
        describe(own_), own_.provider.data(), describe(card), card.provider.data());
  }

  ProcessId first_on(int host) const {
    return {bootstrap_.job().self.job, bootstrap_.hosts().ranks_on(host).front()};
  }

  Card read_card(ProcessId process) {
    if (process == bootstrap_.job().self) return own_;
    if (is_foreign(process)) {
      const Card* known = acquaintances_.find(process);
      if (known == nullptr) abort("a message is for a job that this process has not met");
      return *known;
    }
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
    const SocketAddress address =
        (card.listener ? card.listener : ip_address_of(info)).with_any_port();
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
    sentry_runs_ = is_in_ring_ = true;
    if (link_) link_->set_sentry(*sentry_);
  }

  [[noreturn]] void abort(std::string_view message) override {
    bootstrap_.abort(1, fmt::format("rank {}: {}", bootstrap_.job().self.rank, message));
  }

  LocalBootstrap& bootstrap_;
  platform::Clock& clock_;
  platform::Nanoseconds patience_;
  platform::Nanoseconds leaving_since_ = 0;
  SocketAddress interface_;
  std::unique_ptr<Port> port_;
  Card own_;
  std::optional<Sentry> sentry_;
  bool sentry_runs_ = false;
  bool is_in_ring_ = false;
  Acquaintances acquaintances_{patience_};
  std::optional<FabricLink> link_;
  std::optional<tcp::TcpTransport> tcp_;
};

Network::Network(LocalBootstrap& bootstrap, platform::Clock& clock, const Settings& settings,
                 const SocketAddress& near)
    : parts_(std::make_unique<Parts>(bootstrap, clock, settings, near)) {}

Network::~Network() = default;

platform::Transport& Network::transport() { return parts_->transport(); }

const NetworkSignal& Network::signal() const { return parts_->signal(); }

std::string Network::own_contact() { return parts_->own_contact(); }

ProcessId Network::learn(std::string_view contact) { return parts_->learn(contact); }

Acquaintances& Network::acquaintances() { return parts_->acquaintances(); }

}  // namespace tutti::host::network
