#include "runtime/rank.hpp"

#include <algorithm>
#include <utility>

#include "check/inspector.hpp"
#include "collective/call.hpp"
#include "collective/operations.hpp"
#include "comm/connections.hpp"
#include "io/defaults.hpp"
#include "io/file.hpp"
#include "rma/window.hpp"
#include "runtime/environment.hpp"
#include "runtime/session.hpp"
#include "runtime/tools.hpp"

namespace tutti::runtime {

using comm::Communicator;
using comm::ErrorHandler;

namespace {

/// Returns the first failure.
std::optional<Error> abandon_files(Registry<io::File>& files) {
  std::optional<Error> loss;
  for (const Ref<Object>& file : files.table().held_objects()) {
    try {
      static_cast<io::File&>(*file).abandon();
    } catch (const Error& error) {
      if (!loss)
        loss.emplace(error.error_class(),
                     fmt::format("a file is still open, and {}", error.what()));
    }
  }
  return loss;
}

}  // namespace

Rank::Engine::Engine(const platform::Platform& platform, Settings settings)
    : endpoints(platform, std::move(settings)) {}

Rank::Rank(Surroundings& surroundings, AbiFamily abi)
    : surroundings_(surroundings), leniency_(abi) {}

Rank::~Rank() {
  if (!engine_) return;
  DeferredReleases& releases = endpoints().lock().releases();
  releases.set_needed(false);
  releases.release_all();
}

Settings Rank::read_settings() {
  const auto nothing_written = [](const char* /*variable*/) -> const char* { return nullptr; };
  return tools_ ? tools_->controls().settings() : surroundings_.settings(nothing_written);
}

Settings Rank::settings_or_defaults() {
  try {
    return engine_ ? endpoint().settings() : read_settings();
  } catch (const Error&) {
    return {};
  }
}

ErrorHandler::Kind Rank::initial_error_handler() {
  const auto kind_in = [](const Settings& settings) {
    return static_cast<ErrorHandler::Kind>(
        std::ranges::find(errhandler_names, settings.initial_errhandler) -
        errhandler_names.begin());
  };
  // No copy where it can be helped, as the error may be a lack of memory.
  return engine_ ? kind_in(endpoint().settings()) : kind_in(settings_or_defaults());
}

void Rank::start_engine() {
  Settings settings = read_settings();
  if (!has_joined()) platform_ = &surroundings_.join(settings);
  platform::Platform platform = *platform_;
  platform.sites = &surroundings_.sites();
  platform::Recorder* recorder = surroundings_.recorder();
  if (platform.topology_log == nullptr && recorder != nullptr) {
    platform.topology_log = recorder->profiler();
  }
  Engine& engine = engine_.emplace(platform, std::move(settings));
  first_handles_.endpoint = &endpoint();
  engine.factory.set_endpoints(engine.endpoints);
  engine.endpoints.set_witness(witness_);
  if (tools_) tools_->events().update_watcher();
  if (recorder == nullptr && !endpoint().settings().check) return;
  inspector_ = std::make_unique<check::Inspector>(
      engine.services, surroundings_.sites(), recorder,
      [this](const void* address) { return surroundings_.is_mapped(address); });
  leniency_ = Leniency(leniency_.abi(), is_checking());
  is_inspected_ = true;
}

bool Rank::is_checking() const { return inspector_ && inspector_->is_checking(); }

void Rank::activate(ThreadLevel level) {
  if (!engine_) start_engine();
  if (users_++ == 0) {
    platform_->bootstrap.set_active(true);
    if (!world_initialized()) main_thread_ = platform_->mutex.current_thread();
  }
  thread_level_ = std::max(thread_level_, level);
  locking_required_ |= level == ThreadLevel::multiple;
  // The thread may poll from here on.
  if (users_ == 1 && endpoint().settings().progress_thread) {
    locking_required_ |= endpoint().progress().start_serving();
  }
  update_locking();
  if (users_ > 1) return;
  if (inspector_) inspector_->tell(&check::Listener::on_activity, true);
  if (is_in_region_) announce_region();
}

void Rank::set_region(bool is_open) {
  if (std::exchange(is_in_region_, is_open) != is_open && is_active()) announce_region();
}

void Rank::announce_region() {
  if (observer_ != nullptr) observer_->on_region(is_in_region_);
  if (inspector_) inspector_->tell(&check::Listener::on_region, is_in_region_);
}

void Rank::prepare_to_deactivate() {
  if (users_ > 1) return;
  set_region(false);
  if (is_checking()) check_nothing_is_left();
  witness_.set_finalizing(world_stage_ == Stage::finalizing);
  if (factory().has_ports()) factory().ports().shut();
  // Other libraries let a job end with a message that is never received.
  if (world_stage_ == Stage::finalizing && !is_checking()) {
    endpoints().for_each([](message::Endpoint& each) { each.abandon_unmatched(); });
  }
  buffered_sends().detach();
  engine_->overflowing_sends.detach();
  flush_endpoints();
}

void Rank::flush_endpoints() {
  endpoints().for_each([](message::Endpoint& each) { each.flush(); });
}

std::optional<Error> Rank::deactivate() {
  TUTTI_ASSERT(users_ > 0);
  std::optional<Error> loss;
  if (users_ == 1) {
    loss = abandon_files(registry<io::File>());
    flush_endpoints();
    if (is_checking()) {
      inspector_->checker()->messages().check_all_received(inspector_->last_call());
      for (const std::string& warning : inspector_->checker()->leaks().take_warnings())
        surroundings_.warn(warning);
    }
    endpoints().for_each([](message::Endpoint& each) { each.take_leave(); });
  }
  // Another thread may have started a session meanwhile.
  if (--users_ > 0) return loss;
  if (inspector_) inspector_->tell(&check::Listener::on_activity, false);
  platform_->bootstrap.set_active(false);
  unshared_ = false;
  has_endpoint_locks_ = false;
  return loss;
}

void Rank::initialize_world(ThreadLevel level) {
  if (world_finalized()) fail(ErrorClass::other, "MPI cannot start again after MPI_Finalize");
  if (world_initialized()) fail(ErrorClass::other, "MPI is initialised already");
  activate(level);
  // Under MPI_THREAD_MULTIPLE, other threads' calls now take another lock than the caller holds.
  const Lock lock(*this);
  const ErrorHandler* initial = predefined<ErrorHandler>(row_for(initial_error_handler()));
  registry<Communicator>().define(world_row, *engine_->factory.make_world(initial));
  registry<Communicator>().define(self_row, *engine_->factory.make_self(initial));
  main_thread_ = platform_->mutex.current_thread();
  world_thread_level_ = level;
  world_stage_ = Stage::running;
  if (comm::Info* info = registry<comm::Info>().predefined(environment_row)) {
    describe_requests(*this, *info);  // A tool may have changed them since.
    describe_job(*this, *info);
  }
  connect_to_parent();
}

void Rank::connect_to_parent() {
  if (platform_->other_jobs == nullptr) return;
  const std::optional<std::string> port = platform_->other_jobs->parent_port();
  if (!port) return;
  parent_ = comm::connect(*predefined<Communicator>(world_row), 0,
                          [&] { return comm::Destination{*port}; });
  parent_->set_name("MPI_COMM_PARENT");
}

void Rank::finalize_world() {
  if (!world_initialized()) fail(ErrorClass::other, "called before MPI_Init");
  if (world_finalized()) fail(ErrorClass::other, "called after MPI_Finalize");
  if (world_stage_ != Stage::running) fail(ErrorClass::other, "MPI is being finalised already");
  set_region(false);
  delete_world_attributes();
  prepare_to_deactivate();
  if (is_checking()) check_world_at_end();
  // No rank may leave while another can still need it, as for the cancellation of a send.
  if (has_final_barrier_) {
    collective::run(predefined<Communicator>(world_row)->channel(), collective::Kind::finalize,
                    [](collective::Peers peers) { return collective::barrier(peers); });
  }
  witness_.set_finalizing(false);
  parent_ = nullptr;
  const std::optional<Error> loss = deactivate();
  world_stage_ = Stage::finalized;
  finalized_communicators_ = {registry<Communicator>().undefine(world_row),
                              registry<Communicator>().undefine(self_row)};
  if (loss) throw Error(*loss);
}

void Rank::check_nothing_is_left() {
  inspector_->check_all_completed();
  for (const Ref<Object>& matched : registry<message::MatchedMessage>().table().held_objects()) {
    inspector_->checker()->messages().report_unreceived(
        static_cast<message::MatchedMessage&>(*matched).unexpected(), inspector_->last_call());
  }
  for (const Ref<Object>& window : registry<rma::Window>().table().held_objects()) {
    if (static_cast<rma::Window&>(*window).awaits_fence()) inspector_->report_open_epoch();
  }
  inspector_->checker()->collectives().await_verdicts();
}

void Rank::check_world_at_end() {
  inspector_->checker()->messages().see_off();
  collective::Channel& world = predefined<Communicator>(world_row)->channel();
  for (const std::string& warning :
       inspector_->checker()->leaks().gather_warnings(world, !has_sessions())) {
    surroundings_.warn(warning);
  }
}

// Libraries clean up in the callbacks of MPI_COMM_SELF, so those run first, with MPI fully usable.
void Rank::delete_world_attributes() {
  world_stage_ = Stage::finalizing;
  try {
    for (const unsigned row : {self_row, world_row}) {
      predefined<Communicator>(row)->attributes().clear(row);
    }
    type_attributes_.clear_predefined();
  } catch (...) {
    world_stage_ = Stage::running;
    throw;
  }
}

io::Defaults& Rank::file_defaults() {
  if (!file_defaults_) {
    const auto checker = [this](std::string_view fault) {
      if (!is_checking()) return;
      const check::Reporter reporter(platform_->bootstrap, surroundings_.sites());
      const check::Origin origin = inspector_->last_call();
      reporter.end_job(
          fault, {{reporter.own_rank(), fmt::format("calls {}", origin.call()), origin.site}});
    };
    file_defaults_ = make_ref<io::Defaults>(
        predefined<ErrorHandler>(row_for(ErrorHandler::Kind::errors_return)), checker);
  }
  return *file_defaults_;
}

message::BufferedSends& Rank::overflowing_sends() {
  message::BufferedSends& sends = engine_->overflowing_sends;
  if (!sends.is_attached()) sends.attach({.memory = {}, .automatic = true});
  return sends;
}

Tools& Rank::make_tools() {
  if (tools_) return *tools_;
  tools_ = std::make_unique<Tools>(*this);
  if (threaded_) update_locking();
  return *tools_;
}

void Rank::abort(int status, std::string_view call, std::string_view message) {
  // Only the job knows this process's rank, and can end the others.
  if (!has_joined()) {
    try {
      platform_ = &surroundings_.join(Settings());
    } catch (const std::exception&) {
      surroundings_.abort_alone(status, fmt::format("{}: {}", call, message));
    }
  }
  platform_->bootstrap.abort(status,
                             fmt::format("rank {}: {}: {}", job().self.rank, call, message));
  __builtin_unreachable();  // GCC does not carry [[noreturn]] through a virtual call.
}

}  // namespace tutti::runtime
