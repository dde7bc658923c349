#pragma once

#include <array>
#include <atomic>
#include <cstdint>
#include <map>
#include <memory>
#include <optional>
#include <string_view>
#include <tuple>

#include "base/leniency.hpp"
#include "comm/communicator.hpp"
#include "message/buffered_sends.hpp"
#include "message/endpoints.hpp"
#include "runtime/endpoint_handles.hpp"
#include "runtime/error_codes.hpp"
#include "runtime/registry.hpp"
#include "runtime/surroundings.hpp"
#include "runtime/type_attributes.hpp"
#include "runtime/user_memory.hpp"
#include "runtime/witness.hpp"

namespace tutti::check {
class Inspector;
}

namespace tutti::runtime {

class Tools;

enum class ThreadLevel : std::uint8_t { single, funneled, serialized, multiple };

/// All the MPI state of one process. It exists before MPI_Init and after MPI_Finalize too.
class Rank {
 public:
  explicit Rank(Surroundings& surroundings, AbiFamily abi = AbiFamily::standard);
  Rank(const Rank&) = delete;
  Rank& operator=(const Rank&) = delete;
  ~Rank();

  // Starting and ending

  /// Makes the rank active, until the matching `deactivate`. The world model counts as one user,
  /// and each session as another. The first use joins the job.
  void activate(ThreadLevel level);
  /// Precedes a user's barrier. The last user sees the sends of freed requests through, while their
  /// receivers are still there; another would wait for sends that are not its own.
  void prepare_to_deactivate();
  /// Returns what the last user's open files have lost, to be thrown once MPI has ended.
  [[nodiscard]] std::optional<Error> deactivate();

  /// MPI_Init_thread and MPI_Finalize. Every level is provided as it is required.
  void initialize_world(ThreadLevel level);
  void finalize_world();
  /// Lets a rank leave MPI_Finalize while others still run. All ranks must choose so.
  void skip_final_barrier() { has_final_barrier_ = false; }
  /// Starts or ends the timed region. One that starts before MPI does counts from then on.
  void set_region(bool is_open);
  bool world_initialized() const { return world_stage_ != Stage::unborn; }
  bool has_sessions() const { return users_ > 1; }  ///< Besides the user that is ending.
  bool world_finalized() const { return world_stage_ == Stage::finalized; }

  /// Those in force, or before the first activation those that would be. The defaults stand in for
  /// wrong ones, which the activation reports.
  Settings settings_or_defaults();
  /// That of the predefined communicators at their start, and of errors while there are none.
  comm::ErrorHandler::Kind initial_error_handler();

  /// Ends the job with one line, which starts with the rank and the call.
  [[noreturn]] void abort(int status, std::string_view call, std::string_view message);

  // Threads

  bool is_active() const { return users_ > 0; }
  /// True if a call may go ahead without the lock: the one test on the fast path.
  bool is_active_and_unshared() const { return unshared_.load(std::memory_order_relaxed); }
  /// True if a call that stays on one endpoint may take that one's lock, and not the rank's.
  bool has_endpoint_locks() const { return has_endpoint_locks_.load(std::memory_order_acquire); }
  /// Whether only the observer or the inspector makes the calls of an active rank take the slow
  /// way.
  bool is_only_observed() const {
    return (observer_ != nullptr || is_inspected_) && !threaded_ && is_active();
  }
  /// The highest that any user has had.
  ThreadLevel thread_level() const { return thread_level_; }
  /// That of MPI_Init_thread, or if there was none the highest.
  ThreadLevel world_thread_level() const { return world_thread_level_.value_or(thread_level_); }
  /// Makes all calls lock, now or from the first activation on, whatever the levels are.
  void require_locking();
  bool is_threaded() const { return threaded_; }
  bool on_main_thread() const { return platform_->mutex.current_thread() == main_thread_; }

  /// Holds the locks of all endpoints under MPI_THREAD_MULTIPLE, and otherwise that of the
  /// surroundings.
  class Lock {
   public:
    /// Holds nothing unless `needed`.
    explicit Lock(Rank& rank, bool needed = true);
    Lock(const Lock&) = delete;
    Lock& operator=(const Lock&) = delete;
    ~Lock();

    /// Moves on to the endpoints' locks, if the holder has just made the rank threaded.
    void renew();

   private:
    enum class Owner : std::uint8_t { none, surroundings, endpoints };

    Rank& rank_;
    Owner owner_ = Owner::none;
  };

  /// Lets go of the lock while the user's callback runs, which may wait for a lock of its own.
  class Unlock {
   public:
    explicit Unlock(Rank& rank)
        : suspension_(rank.threaded_ ? &rank.endpoints().lock().held_by_caller() : nullptr) {}

   private:
    message::EndpointLock::Suspension suspension_;
  };

  // Objects

  /// For requests and messages, that of the first endpoint.
  template <class T>
  Registry<T>& registry() {
    if constexpr (std::is_same_v<T, message::Request>) {
      return first_handles_.requests;
    } else if constexpr (std::is_same_v<T, message::MatchedMessage>) {
      return first_handles_.messages;
    } else {
      return std::get<Registry<T>>(registries_);
    }
  }

  EndpointHandles& first_handles() { return first_handles_; }
  /// Those of the endpoint with that index, or the first if it has none yet. It needs no lock.
  [[gnu::always_inline]] EndpointHandles& handles_at(int index) {
    EndpointHandles* handles = handles_[index].load(std::memory_order_acquire);
    return handles != nullptr ? *handles : first_handles_;
  }
  /// Null unless the user holds a request with that handle, on any endpoint.
  message::Request* find_request(std::uintptr_t bits);
  /// How many the user holds, on all endpoints.
  Count held_requests();
  /// A table cannot be read without a lock, so this is a guess of which lock to take: the endpoint
  /// of the last communicator with such a handle that was given to `note_endpoint`.
  [[gnu::always_inline]] EndpointHandles& handles_for_communicator(Token handle) {
    if (handle.row < Registry<comm::Communicator>::rows) return first_handles_;
    return handles_at(hint_for(handle.bits).load(std::memory_order_relaxed));
  }
  /// Returns the handles of the communicator's endpoint. It needs the rank's lock.
  EndpointHandles& note_endpoint(const comm::Communicator& communicator);

  /// The object in a row, which is made on first use. Null if the row has none.
  template <class T>
  [[gnu::always_inline]] T* predefined(std::uintptr_t row) {
    T* object = registry<T>().predefined(row);
    if (object == nullptr) [[unlikely]] {
      object = make_predefined<T>(row);
    }
    return object;
  }

  /// The predefined types without names, by their constructors' arguments.
  using UnnamedTypes = std::map<std::tuple<datatype::Combiner, int, int>, Ref<datatype::Datatype>>;
  UnnamedTypes& unnamed_types() { return unnamed_types_; }
  TypeAttributes& type_attributes() { return type_attributes_; }
  /// The error handler of MPI_FILE_NULL, and the data representations.
  io::Defaults& file_defaults();
  ErrorCodes& error_codes() { return error_codes_; }
  const Leniency& leniency() const { return leniency_; }
  UserMemory& user_memory() { return user_memory_; }
  platform::ProcessMemory* process_memory() const {
    return has_joined() ? platform_->process_memory : nullptr;
  }
  /// A bit for each thing that the MPI_Abi_set calls have been told.
  unsigned& fortran_declarations() { return fortran_declarations_; }
  /// Whether MPI_Info_create_env describes the job, once it has been called.
  std::optional<bool>& environment_has_job() { return environment_has_job_; }
  /// What MPI_Comm_get_parent gives.
  Ref<comm::Communicator>& parent() { return parent_; }
  /// Null until a tool asks for it.
  Tools* tools() const { return tools_.get(); }
  Tools& make_tools();
  /// Where the user's pointer to a predefined attribute points.
  int& attribute_cell(Key key) { return attribute_cells_[static_cast<std::size_t>(key)]; }

  // What lies below. All but the first four are there only once the rank has been active.

  Surroundings& surroundings() const { return surroundings_; }
  platform::Observer* observer() const { return observer_; }
  /// Whether the job is checked or recorded. Any thread may ask, at any time.
  bool is_inspected() const { return is_inspected_; }
  check::Inspector& inspector() const { return *inspector_; }
  bool has_joined() const { return platform_ != nullptr; }
  bool has_engine() const { return engine_.has_value(); }
  const platform::JobInfo& job() const { return platform_->bootstrap.job(); }
  message::Endpoints& endpoints() { return engine_->endpoints; }
  message::Endpoint& endpoint() { return endpoints().first(); }
  message::BufferedSends& buffered_sends() { return engine_->buffered_sends; }
  /// An automatic buffer, for the messages that the program has left no room for.
  message::BufferedSends& overflowing_sends();
  comm::Factory& factory() { return engine_->factory; }

 private:
  enum class Stage : std::uint8_t { unborn, running, finalizing, finalized };

  /// A job's shared memory is laid out once, so this lasts from the first activation on.
  struct Engine {
    Engine(const platform::Platform& platform, Settings settings);

    message::Endpoints endpoints;
    message::BufferedSends buffered_sends{endpoints.first()};
    collective::Services services{endpoints.first()};
    comm::Factory factory{services};
    message::BufferedSends overflowing_sends{endpoints.first()};
  };

  template <class T>
  [[gnu::cold]] T* make_predefined(std::uintptr_t row);
  Settings read_settings();
  void start_engine();
  bool is_checking() const;
  void announce_region();
  void check_nothing_is_left();
  void check_world_at_end();
  void delete_world_attributes();
  void connect_to_parent();
  void update_locking();
  void share_objects();
  std::atomic<std::uint8_t>& hint_for(std::uintptr_t communicator) {
    return endpoint_hints_[communicator % endpoint_hints_.size()];
  }
  void flush_endpoints();

  std::atomic<bool> unshared_ = false;
  std::atomic<bool> has_endpoint_locks_ = false;
  std::atomic<bool> threaded_ = false;
  std::atomic<bool> is_inspected_ = false;
  ThreadLevel thread_level_ = ThreadLevel::single;
  std::atomic<Stage> world_stage_ = Stage::unborn;  ///< Any thread may ask, at any level.
  std::optional<ThreadLevel> world_thread_level_;
  bool locking_required_ = false;
  int users_ = 0;
  std::uintptr_t main_thread_ = 0;
  Surroundings& surroundings_;
  platform::Observer* observer_ = surroundings_.observer();
  Witness witness_{*this};
  const platform::Platform* platform_ = nullptr;
  std::optional<Engine> engine_;  // Before the objects, which return memory to its pool.
  std::unique_ptr<check::Inspector> inspector_;

  std::tuple<Registry<comm::Communicator>, Registry<group::Group>, Registry<datatype::Datatype>,
             Registry<op::Operation>, Registry<comm::Info>, Registry<comm::ErrorHandler>,
             Registry<comm::Keyval>, Registry<rma::Window>, Registry<io::File>, Registry<Session>>
      registries_;
  EndpointHandles first_handles_;
  std::vector<std::unique_ptr<EndpointHandles>> further_handles_;
  std::array<std::atomic<EndpointHandles*>, message::most_endpoints> handles_{};
  std::array<std::atomic<std::uint8_t>, 256> endpoint_hints_{};
  /// The world model's two, once their handles are no longer valid. Other ranks may use their
  /// boards.
  std::array<Ref<comm::Communicator>, 2> finalized_communicators_;
  Ref<comm::Communicator> parent_;
  UnnamedTypes unnamed_types_;
  TypeAttributes type_attributes_;
  Ref<io::Defaults> file_defaults_;
  ErrorCodes error_codes_;
  UserMemory user_memory_;
  std::unique_ptr<Tools> tools_;
  Leniency leniency_;
  unsigned fortran_declarations_ = 0;
  bool is_in_region_ = false;
  bool has_final_barrier_ = true;
  std::optional<bool> environment_has_job_;
  std::array<int, Registry<comm::Keyval>::rows - 1> attribute_cells_{};
};

}  // namespace tutti::runtime
