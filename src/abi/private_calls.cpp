// What the Fortran bindings and the teams need beyond the standard's calls. mpi.h declares none.

#include <array>
#include <cstdio>

#include "abi/process.hpp"
#include "abi/standard.hpp"
#include "check/inspector.hpp"
#include "collective/call.hpp"
#include "front/entry.hpp"

namespace tutti::abi {
namespace {

using message::Request;
using Callback = void (*)(void* state);

/// Copies of the program's buffers, on which a request works in their place.
class Staging final : public collective::StartListener, message::Listener {
 public:
  Staging(Callback load, Callback store, Callback discard, void* state)
      : load_(load), store_(store), discard_(discard), state_(state) {}
  ~Staging() override { discard_(state_); }

  void attach_to(Request& request) {
    if (!request.persistent()) return request.done() ? store_(state_) : follow(request);
    auto* collective = dynamic_cast<collective::CollectiveRequest*>(&request);
    if (collective == nullptr) {
      fail(ErrorClass::request, "of the persistent requests, only a collective can use a copy");
    }
    collective->set_start_listener(*this);
  }

 private:
  void follow(Request& running) {
    retain();
    running.set_listener(*this);
  }
  void on_start(Request& request) override {
    load_(state_);
    follow(request);
  }
  void on_done(const Request& /*request*/) override {
    store_(state_);
    release();
  }

  Callback load_;
  Callback store_;
  Callback discard_;
  void* state_;
};

/// The copies change after the checker has seen a start, and may be gone before it sees the end.
void leave_buffers_unchecked(check::Inspector& inspector, const Request& request) {
  check::Operation* operation = inspector.operation_of(request);
  if (operation == nullptr) return;
  operation->overwrites_sent = true;
  operation->guarded.clear();
  operation->claim.release();
}

/// Runs `body` under the rank's lock, but unseen by the checker and the profile.
template <class Body>
int private_call(const char* name, const Body& body) {
  front::Holdings holdings;
  front::Entry<Standard> call(this_rank(), name, holdings);
  try {
    call.enter_anytime();
    body(call);
    return MPI_SUCCESS;
  } catch (...) {
    return call.failed();
  }
}

}  // namespace

// NOLINTBEGIN(readability-identifier-naming): they are named like the public calls.
#pragma GCC visibility push(default)
extern "C" {

/// For a request that was just made on copies of buffers. Calls `load` before each later start,
/// `store` whenever it completes, and at last `discard`. These three must not call MPI.
int MPIR_Stage_request(MPI_Request handle, Callback load, Callback store, Callback discard,
                       void* state) {
  return private_call("MPIR_Stage_request", [&](front::Entry<Standard>& call) {
    const Ref<Staging> staging = make_ref<Staging>(load, store, discard, state);
    Request& request = call.read_request({handle, "request"});
    if (call.endpoint().settings().check) leave_buffers_unchecked(call.rank().inspector(), request);
    staging->attach_to(request);
  });
}

/// Whether --check is on for all the ranks of `comm`. Another job may not be checked.
int MPIR_Is_checked(MPI_Comm comm, int* flag) {
  return private_call("MPIR_Is_checked", [&](front::Entry<Standard>& call) {
    const bool spans_jobs = call.read_comm({comm, "comm"}).spans_jobs();
    *flag = call.endpoint().settings().check && !spans_jobs ? 1 : 0;
  });
}

/// Where this thread's own code is, past Tutti's bindings.
void MPIR_Call_site(std::array<std::uint64_t, 2>* site) {
  const platform::Site found = this_rank().surroundings().sites().caller().site;
  *site = {found.file, found.offset};
}

/// As in "heat.c:41".
void MPIR_Describe_site(const std::array<std::uint64_t, 2>* site, char* text, std::size_t room) {
  const std::string place = this_rank().surroundings().sites().describe({(*site)[0], (*site)[1]});
  std::snprintf(text, room, "%s", place.c_str());
}

}  // extern "C"
#pragma GCC visibility pop
// NOLINTEND(readability-identifier-naming)

}  // namespace tutti::abi
