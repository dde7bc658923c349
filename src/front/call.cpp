#include "front/call.hpp"

#include <new>
#include <stdexcept>

#include "check/inspector.hpp"
#include "front/inspection.hpp"
#include "runtime/error_handling.hpp"
#include "runtime/session.hpp"
#include "runtime/tools.hpp"

namespace tutti::front {
namespace {

bool is_about_other_jobs(ErrorClass error_class) {
  return error_class == ErrorClass::spawn || error_class == ErrorClass::port ||
         error_class == ErrorClass::name || error_class == ErrorClass::service;
}

/// Programs handle the errors of files and of other jobs, so those codes must say what failed, and
/// why. The others are their classes, which programs compare them with.
runtime::ErrorCode code_for(runtime::Rank& rank, const comm::ErrorOwner* owner,
                            const Error& error) {
  using enum comm::ErrorHandler::Kind;
  if (owner == nullptr) owner = runtime::default_owner(rank);
  const auto handler =
      owner != nullptr ? owner->error_handler().kind() : rank.initial_error_handler();
  const bool is_about_file = owner != nullptr && owner->owner_kind() == comm::OwnerKind::file;
  const bool described = (is_about_file || is_about_other_jobs(error.error_class())) &&
                         error.error_class() != ErrorClass::in_status &&
                         (handler == errors_return || handler == user);
  return described ? rank.error_codes().describe(error.error_class(), error.what())
                   : runtime::code_of(error.error_class());
}

}  // namespace

void Holdings::let_go() noexcept {
  if (scope_ == Scope::rank) delete held_.inspection;
  while (count_ > 0) objects_[--count_]->release();
  if (scope_ == Scope::endpoint) return endpoint_->unlock();
  platform::Observer* observer = held_.observer;
  held_.~Held();
  if (observer != nullptr) observer->leave();
}

void Holdings::upgrade() {
  if (scope_ == Scope::endpoint) endpoint_->upgrade();
}

void Holdings::lock(runtime::Rank& rank, const char* call) {
  if (is_locked()) return upgrade();
  if (rank.observer() != nullptr) rank.observer()->enter(call);
  new (&held_) Held(rank, true);
  count_ = 0;
  scope_ = Scope::rank;
}

void Holdings::lock_active(runtime::Rank& rank, const char* call, const void* return_address) {
  if (rank.observer() != nullptr) rank.observer()->enter(call);
  // Before the lock, as it may take the loader's, whose holder may be calling MPI.
  const platform::Site site = rank.is_inspected() && rank.inspector().needs_sites()
                                  ? rank.surroundings().sites().site_of(return_address)
                                  : platform::Site();
  // A call that waited with the lock would keep other threads from the calls that are always legal.
  new (&held_) Held(rank, !rank.is_only_observed());
  count_ = 0;
  scope_ = Scope::rank;
  if (rank.is_active()) {
    if (rank.is_inspected()) held_.inspection = new Inspection(rank, call, site);
    return;
  }
  if (rank.world_finalized()) fail(ErrorClass::other, "called after MPI_Finalize");
  fail(ErrorClass::other, "called {}",
       rank.has_engine() ? "after the last MPI_Session_finalize" : "before MPI_Init");
}

void Holdings::renew_lock() {
  if (scope_ == Scope::rank) held_.lock.renew();
}

runtime::EndpointHandles& move_to_communicator(runtime::Rank& rank, Holdings& holdings,
                                               std::uintptr_t bits) {
  holdings.upgrade();
  const Communicator* comm = rank.registry<Communicator>().find(bits);
  return comm != nullptr ? rank.note_endpoint(*comm) : rank.first_handles();
}

Request* find_any_request(runtime::Rank& rank, Holdings& holdings, std::uintptr_t bits) {
  holdings.upgrade();
  return rank.find_request(bits);
}

void reserve_request_handle(runtime::EndpointHandles& handles) {
  HandleTable& table = handles.requests.table();
  if (handles.index == 0 || !table.is_full()) table.reserve();
}

Handle publish_request(runtime::Rank& rank, Holdings& holdings, runtime::EndpointHandles* confining,
                       Request& request) {
  Handle handle = no_handle;
  if (confining != nullptr && !confining->requests.table().is_full()) {
    handle = confining->requests.publish(request);
    request.confine();
  } else {
    holdings.upgrade();
    handle = rank.registry<Request>().publish(request);
  }
  if (holdings.inspection() != nullptr) holdings.inspection()->on_made(request);
  return handle;
}

void refuse_sides(const char* name, std::uintptr_t bits, bool wants_inter) {
  fail(ErrorClass::comm, "{} is {:#x}, an {}communicator, but must be an {}communicator", name,
       bits, wants_inter ? "intra" : "inter", wants_inter ? "inter" : "intra");
}

void Call::report_to_session_of(const Group& group) {
  if (owner_ != nullptr || group.session() == no_handle) return;
  const runtime::Session* session = rank_.registry<runtime::Session>().find(group.session());
  if (session != nullptr) keep_and_report_to(session);
}

void announce_communicator(runtime::Rank& rank, const Communicator& made) {
  // MPI_Comm_get_parent gives out one communicator many times.
  if (HandleTable::user_references(made) == 1) {
    rank.tools()->events().on_communicator(runtime::EventType::communicator_created, made);
  }
}

runtime::ErrorCode report_exception(runtime::Rank& rank, Holdings& holdings, const char* call,
                                    const comm::ErrorOwner* owner) {
  if (rank.is_threaded()) holdings.lock(rank, call);
  const auto raise = [&](runtime::ErrorCode code, const char* message) {
    if (holdings.inspection() != nullptr) {
      rank.inspector().tell(&check::Listener::on_failure,
                            code == runtime::code_of(ErrorClass::truncate));
    }
    return runtime::raise_error(rank, owner, call, code, message);
  };
  try {
    throw;
  } catch (const comm::CallbackError& error) {
    return raise(error.code(), error.what());
  } catch (const Breach& breach) {
    rank.inspector().report_breach({call, rank.surroundings().sites().caller().site},
                                   breach.what());
  } catch (const Error& error) {
    return raise(code_for(rank, owner, error), error.what());
  } catch (const std::bad_alloc&) {
    return raise(runtime::code_of(ErrorClass::no_mem), "out of memory");
  } catch (const std::length_error&) {
    return raise(runtime::code_of(ErrorClass::no_mem), "out of memory");
  } catch (const std::exception& error) {
    return raise(runtime::code_of(ErrorClass::other), error.what());
  } catch (...) {
    return raise(runtime::code_of(ErrorClass::other), "a callback threw an exception");
  }
}

runtime::ErrorCode report_exception(runtime::Rank& rank, const char* call) {
  Holdings holdings;
  return report_exception(rank, holdings, call, nullptr);
}

void refuse_handle(const runtime::KindInfo& kind, const char* name, std::uintptr_t bits,
                   std::uintptr_t row) {
  if (row == runtime::null_row) {
    fail(kind.error_class, "{} is {}, but must be a valid {}", name, kind.null_name, kind.noun);
  }
  if (row < kind.rows && kind.error_class == ErrorClass::comm) {
    fail(kind.error_class, "{} is {}, which exists only between MPI_Init and MPI_Finalize", name,
         row == runtime::world_row ? "MPI_COMM_WORLD" : "MPI_COMM_SELF");
  }
  if (row < kind.rows) {
    fail(kind.error_class, "{} is {:#x}, a predefined {} that is not allowed here", name, bits,
         kind.noun);
  }
  fail(kind.error_class,
       "{} is {:#x}, which is not a valid {}: it was freed, never made, or is of another kind",
       name, bits, kind.noun);
}

Object& find_freed(const Leniency& leniency, const HandleTable& table,
                   const runtime::KindInfo& kind, const char* name, Token token) {
  const auto handle = static_cast<Handle>(token.bits);
  Object* freed = handle == token.bits ? table.find(handle) : nullptr;
  if (freed == nullptr) refuse_handle(kind, name, token.bits, token.row);
  leniency.tolerate(Habit::freed_handle_of_living_object, kind.error_class,
                    "{} is {:#x}, and that {} is freed already", name, handle, kind.noun);
  return *freed;
}

void refuse_pending(const char* name, std::uintptr_t bits) {
  fail(ErrorClass::comm, "{} is {:#x}, a communicator whose MPI_Comm_idup has not completed", name,
       bits);
}

void refuse_free(const runtime::KindInfo& kind, const char* name, const Object& object,
                 bool predefined) {
  if (predefined) {
    fail(kind.error_class, "{} is a predefined {}, which cannot be freed", name, kind.noun);
  }
  fail(kind.error_class, "{} is {:#x}, and that {} is freed already", name, object.handle(),
       kind.noun);
}

void refuse_rank(ErrorClass error_class, const char* name, int rank,
                 const Communicator& communicator) {
  fail(error_class, "{} is {}, but {}{} has ranks 0 to {}", name, rank,
       communicator.is_inter() ? "the remote group of " : "",
       communicator.name().empty() ? "the communicator" : communicator.name(),
       communicator.peer_count() - 1);
}

}  // namespace tutti::front
