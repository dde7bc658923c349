#include "sim/scheduler/proxies.hpp"

#include <list>

#include "collective/call.hpp"
#include "collective/operations.hpp"
#include "host/bootstrap/node_memory.hpp"
#include "host/clock.hpp"
#include "host/mutex.hpp"
#include "os/system.hpp"
#include "sim/frames.hpp"
#include "sim/proxy.hpp"

namespace tutti::sim {
namespace {

/// More than there are kinds of collective.
constexpr unsigned kinds = 64;

/// A proxy only polls, when it has mail.
class NoWaiting final : public platform::Waiting {
  bool crowded() const override { return false; }
  bool pause(platform::Presence& /*own*/, platform::Patience& /*patience*/) override {
    return false;
  }
  void sleep(platform::Presence& /*own*/, platform::Patience& /*patience*/) override {}
  bool give_way(platform::Presence& /*own*/, unsigned /*count*/) override { return false; }
  void wake(platform::Presence& /*other*/) override {}
};

/// One ProxyRequest, from its arrival to its answer.
struct Job {
  enum class Step : std::uint8_t { request, operand, operation, answer, error_text };

  message::Route route;  ///< To and from the rank.
  Step step = Step::request;
  Ref<message::Request> pending;  ///< Of that step. Null if it is done.
  ProxyRequest request{};
  /// Not from the proxy's pool, which would keep it.
  std::vector<std::byte> elements;
  datatype::ReceiveBuffer buffer;
  std::optional<collective::Channel> channel;
  std::string failure;

  bool is_ready() const { return !pending || pending->done(); }
};

}  // namespace

/// What all proxies share, as they run one at a time.
struct Proxies::Common {
  SharedSegment segment;
  Router& router;
  Settings settings;
  host::MonotonicClock clock;
  NoWaiting waiting;
  host::ThreadMutex mutex;
  host::NodeMemory node_memory;  ///< Stays all zeros: no proxy has a ring.
  std::map<op::Builtin, Ref<op::Operation>> operations;
  std::map<datatype::Basic, Ref<datatype::Datatype>> types;

  platform::Arrival arrival;
  Frame opened;
  Frame draft;
  std::array<std::byte, SharedSegment::largest_bulk> draft_bulk;

  op::Reducer reducer_for(const ProxyRequest& request) {
    Ref<op::Operation>& operation = operations[request.operation];
    if (!operation) operation = op::make_builtin(request.operation);
    Ref<datatype::Datatype>& type = types[request.type];
    if (!type) type = datatype::make_basic(request.type);
    return {*operation, *type};
  }
};

/// To it, the processes of the job are the other proxies, and `proxy_job` has its own rank.
class Proxies::Proxy final : public platform::Bootstrap,
                             public collective::CostModelSource,
                             platform::Transport {
 public:
  Proxy(Common& common, int round, int rank)
      : common_(common),
        job_{.self = {static_cast<JobId>(round), rank},
             .size = common.segment.header().ranks,
             .host_count = common.segment.header().used_hosts},
        endpoint_({*this, common.clock, common.waiting, common.mutex, nullptr, this},
                  common.settings) {}

  void receive(const Frame& frame, const std::byte* bulk) {
    const bool is_from_rank = frame.peer < slots();
    common_.arrival = {&frame.packet, sim::is_folded(frame) ? nullptr : bulk,
                       is_from_rank ? own_rank() : ProcessId{job_.self.job, frame.peer - slots()}};
    while (endpoint_.progress().poll()) {
    }
    if (is_from_rank) take_request();
    jobs_.remove_if([this](Job& job) { return carry_on(job); });
  }

  std::optional<int> awaited() {
    const std::vector<message::Route> routes = endpoint_.unmatched_routes();
    return routes.empty() ? std::nullopt : std::optional(routes.front().peer.rank);
  }

 private:
  ProcessId own_rank() const { return {proxy_job, job_.self.rank}; }

  void take_request() {
    const message::Route any_request{own_rank(), {proxy_context, 0, any_tag}};
    const auto probed = endpoint_.try_probe(any_request, message::Endpoint::Probe::match);
    if (!probed) return;
    Job& job = jobs_.emplace_back();
    job.route = {own_rank(), {proxy_context, 0, probed->status.tag}};
    job.pending = endpoint_.start_receive(
        *probed->message, datatype::ReceiveBuffer::raw(&job.request, sizeof job.request));
  }

  /// True when the job is done.
  bool carry_on(Job& job) {
    while (job.is_ready()) {
      switch (job.step) {
        case Job::Step::request: fetch_operand(job); break;
        case Job::Step::operand: operate(job); break;
        case Job::Step::operation: answer(job); break;
        case Job::Step::answer:
          if (job.failure.empty()) return true;
          job.pending =
              endpoint_.start_send(job.route, datatype::SendBuffer::of(std::span(job.failure)));
          break;
        case Job::Step::error_text: return true;
      }
      job.step = static_cast<Job::Step>(static_cast<int>(job.step) + 1);
    }
    return false;
  }

  void fetch_operand(Job& job) {
    if (job.request.count == 0) return;
    const datatype::Datatype& type = common_.reducer_for(job.request).type();
    job.elements.resize(static_cast<std::size_t>(job.request.count * type.extent()));
    job.buffer = datatype::ReceiveBuffer::of(job.elements.data(), job.request.count, type);
    job.pending = endpoint_.start_receive(job.route, job.buffer);
  }

  void operate(Job& job) {
    const ProxyRequest& request = job.request;
    collective::Channel& channel = job.channel.emplace(
        services_, request.context, group::Group::of(std::span(&request.members, 1)), request.rank);
    // Ranks that are in different calls then never meet, and are reported as a deadlock.
    channel.skip_to_nonblocking(static_cast<unsigned>(request.tag) * kinds +
                                static_cast<unsigned>(request.kind));
    if (request.count == 0) {
      job.pending = collective::start(channel, request.kind, collective::barrier);
      return;
    }
    job.pending =
        collective::start(channel, request.kind,
                          [data = job.elements.data(), count = request.count,
                           reducer = common_.reducer_for(request)](collective::Peers peers) {
                            return collective::allreduce(peers, data, data, count, reducer);
                          });
  }

  void answer(Job& job) {
    const ErrorClass error = job.pending->status().error;
    if (error != ErrorClass::success) {
      job.failure = job.pending->failure();
      job.buffer = {};
    }
    job.pending =
        endpoint_.send_or_start(job.route, job.buffer, {.label = static_cast<std::uint8_t>(error)});
  }

  const platform::JobInfo& job() const override { return job_; }
  const collective::CostModel& cost_model() const override {
    return common_.segment.header().cost_model;
  }
  int host_of(ProcessId process) const override { return common_.segment.hosts()[process.rank]; }
  int node_rank_of(ProcessId /*process*/) const override { return undefined; }
  ProcessId process_at(int /*node_rank*/) const override { return job_.self; }
  void set_active(bool /*active*/) override {}
  void abort(int /*status*/, std::string_view message) override {
    fail(ErrorClass::no_mem, "{}", message);
  }

  platform::Segment& node_segment() override { return common_.node_memory; }

  Abilities abilities() const override { return {.largest_bulk = SharedSegment::largest_bulk}; }
  platform::Outlet claim(ProcessId to, Count /*bulk_bytes*/) override {
    common_.draft.peer = to.job == proxy_job ? to.rank : to.rank + slots();
    common_.draft.round = static_cast<int>(job_.self.job);
    return {&common_.draft.packet, common_.draft.bulk()};
  }
  /// A proxy's address is this plus its rank.
  int slots() const { return common_.segment.header().slots; }
  void publish() override { common_.router.send(job_.self.rank + slots(), common_.draft); }
  platform::Arrival peek() override { return common_.arrival; }
  void consume() override { common_.arrival = {}; }

  Common& common_;
  platform::JobInfo job_;
  message::Endpoint endpoint_;
  collective::Services services_{endpoint_};
  std::list<Job> jobs_;
};

Proxies::Proxies(SharedSegment segment, Router& router, Settings settings)
    : common_(new Common{segment, router, std::move(settings)}) {}

// Like the ranks, they end with the process: one that is in mid-operation cannot be taken apart.
Proxies::~Proxies() {
  for (auto& [round, proxies] : rounds_) {
    for (std::unique_ptr<Proxy>& proxy : proxies) (void)proxy.release();
  }
}

void Proxies::work() {
  Frame& frame = common_->opened;
  while (const Router::Opened mail = common_->router.open_for_proxy(frame)) {
    if (Proxy* proxy = find(frame.round, mail.rank)) proxy->receive(frame, mail.bulk);
  }
}

std::optional<int> Proxies::awaited_by(int rank) const {
  const auto round = rounds_.find(common_->segment.slot(rank).round);
  if (round == rounds_.end() || rank >= std::ssize(round->second) || !round->second[rank])
    return std::nullopt;
  return round->second[rank]->awaited();
}

/// Null if the round is long over. A rank starts a program only after all have entered the last
/// one's MPI_Finalize, so nothing is left of the program before that.
Proxies::Proxy* Proxies::find(int round, int rank) {
  if (!rounds_.empty() && round < rounds_.rbegin()->first - 1) return nullptr;
  std::vector<std::unique_ptr<Proxy>>& proxies = rounds_[round];
  if (proxies.empty()) {
    proxies.resize(static_cast<std::size_t>(common_->segment.header().ranks));
    rounds_.erase(rounds_.begin(), rounds_.lower_bound(round - 1));
  }
  if (!proxies[rank]) proxies[rank] = std::make_unique<Proxy>(*common_, round, rank);
  return proxies[rank].get();
}

}  // namespace tutti::sim
