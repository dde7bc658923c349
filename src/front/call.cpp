#include "front/call.hpp"

#include <new>
#include <stdexcept>

#include "runtime/error_handling.hpp"

namespace tutti::front {

Call::Holdings::Holdings(runtime::Rank& rank) : lock(rank) {}

Call::Holdings::~Holdings() = default;

void Call::enter_anytime() { holdings_.emplace(rank_); }

void Call::enter_with_lock() {
  holdings_.emplace(rank_);
  if (rank_.is_active()) return;
  fail(ErrorClass::other, "called {}",
       rank_.world_finalized() ? "after MPI_Finalize" : "before MPI_Init");
}

void Call::keep(const Object& object) {
  TUTTI_ASSERT(holdings_->count < holdings_->objects.size());
  holdings_->objects[holdings_->count++] = &object;
}

Communicator& Call::sided(Named<Token> handle, bool inter) {
  Communicator& found = communicator(handle);
  if (found.is_inter() != inter) {
    fail(ErrorClass::comm, "{} is {:#x}, an {}communicator, but must be an {}communicator",
         handle.name, handle.value.bits, inter ? "intra" : "inter", inter ? "inter" : "intra");
  }
  return found;
}

void Call::keep_and_report_to(const Object* owner) {
  if (!holdings_) holdings_.emplace(rank_);
  if (owner != nullptr) keep(*owner);
  report_to(owner);
}

runtime::ErrorCode Call::report_exception() {
  const auto raise = [&](runtime::ErrorCode code, const char* message) {
    runtime::raise_error(rank_, communicator_, name_, code, message);
    return code;
  };
  try {
    throw;
  } catch (const comm::CallbackError& error) {
    return raise(error.code(), error.what());
  } catch (const Error& error) {
    return raise(runtime::code_of(error.error_class()), error.what());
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

void Call::refuse_handle(const runtime::KindInfo& kind, Token token, const char* name) {
  if (token.row == runtime::null_row) {
    fail(kind.error_class, "{} is {}, but must be a valid {}", name, kind.null_name, kind.noun);
  }
  if (token.row < kind.rows) {
    fail(kind.error_class, "{} is {:#x}, a predefined {} that is not allowed here", name,
         token.bits, kind.noun);
  }
  fail(kind.error_class, "{} is {:#x}, which is not a valid {}: it was freed, or never made", name,
       token.bits, kind.noun);
}

void Call::refuse_pending(Token token, const char* name) {
  fail(ErrorClass::comm, "{} is {:#x}, a communicator whose MPI_Comm_idup has not completed", name,
       token.bits);
}

void Call::refuse_free(const runtime::KindInfo& kind, bool predefined, const Object& object,
                       const char* name) {
  if (predefined) {
    fail(kind.error_class, "{} is a predefined {}, which cannot be freed", name, kind.noun);
  }
  fail(kind.error_class, "{} is {:#x}, and that {} is freed already", name, object.handle(),
       kind.noun);
}

void Call::refuse_rank(ErrorClass error_class, const char* name, int rank) const {
  fail(error_class, "{} is {}, but {}{} has ranks 0 to {}", name, rank,
       communicator_->is_inter() ? "the remote group of " : "", description_of(*communicator_),
       communicator_->peer_count() - 1);
}

std::string_view description_of(const Communicator& communicator) {
  return communicator.name().empty() ? "the communicator" : communicator.name();
}

}  // namespace tutti::front
