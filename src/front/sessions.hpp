#pragma once

#include <string_view>

#include "front/entry.hpp"
#include "front/send_buffers.hpp"
#include "runtime/session.hpp"

// The Sessions model. A null `info` is MPI_INFO_NULL.

namespace tutti::front {

using runtime::Session;

/// An Entry with the conversions of api/kinds/sessions.toml.
template <class Abi>
class SessionEntry : public Entry<Abi> {
 public:
  using Entry<Abi>::Entry;

  Session& read_session(Named<typename Abi::Session> handle) {
    auto& found = this->template read<Session>(handle);
    this->report_to(&found);
    return found;
  }
  void write_session(typename Abi::Session* target, const Ref<Session>& made) {
    *target = this->publish(made.get());
  }

  const comm::ErrorHandler& read_first_session_handler(Named<typename Abi::Errhandler> handle) {
    return read_first_handler(handle, comm::OwnerKind::session);
  }
  const comm::ErrorHandler& read_first_comm_handler(Named<typename Abi::Errhandler> handle) {
    return read_first_handler(handle, comm::OwnerKind::communicator);
  }

  template <class Function>
  static ErrorFunction read_session_function(Named<Function> user) {
    require_address(user);
    return {reinterpret_cast<comm::UserFunction>(user.value),
            &call_error_handler<Abi, Session, Function>};
  }

  static std::string_view read_string_tag(Named<const char*> tag) {
    return checked_text(tag, ErrorClass::arg, 0, Abi::Sessions::max_string_tag);
  }
  static Named<Token> defer_group(Named<typename Abi::Group> handle) {
    return Entry<Abi>::template token<Group>(handle);
  }

 private:
  const comm::ErrorHandler& read_first_handler(Named<typename Abi::Errhandler> handle,
                                               comm::OwnerKind kind) {
    const comm::ErrorHandler& handler = this->read_errhandler(handle);
    handler.check_suits(kind);
    stand_in_ = make_ref<comm::ErrorOwner>(kind, &handler);
    this->report_to(stand_in_.get());
    return handler;
  }

  /// For the object that does not exist yet. Its handler is given the null handle.
  Ref<const comm::ErrorOwner> stand_in_;
};

Ref<Session> session_init(Call& call, const comm::Info* info, const comm::ErrorHandler& handler);
void session_finalize(Call& call, Session& session);

inline Ref<comm::Info> session_get_info(Call& /*call*/, const Session& session) {
  return session.describe();
}

inline Ref<const comm::ErrorHandler> session_create_errhandler(Call& /*call*/, ErrorFunction user) {
  return make_ref<comm::ErrorHandler>(comm::OwnerKind::session, user.function, user.trampoline);
}
inline void session_set_errhandler(Call& /*call*/, Session& session,
                                   const comm::ErrorHandler& handler) {
  session.set_error_handler(handler);
}
inline Ref<const comm::ErrorHandler> session_get_errhandler(Call& /*call*/,
                                                            const Session& session) {
  return &session.error_handler();
}
void session_call_errhandler(Call& call, const Session& session, runtime::ErrorCode code);

inline int session_get_num_psets(Call& /*call*/, const Session& /*session*/,
                                 const comm::Info* /*info*/) {
  return static_cast<int>(comm::process_set_names.size());
}
/// `room` counts the terminating zero, and so does the length that is returned.
int session_get_nth_pset(Call& call, const Session& session, const comm::Info* info, int index,
                         int room, Named<char*> name);
Ref<comm::Info> session_get_pset_info(Call& call, const Session& session, std::string_view name);
Ref<const Group> group_from_session_pset(Call& call, const Session& session, std::string_view name);

Ref<Communicator> comm_create_from_group(Call& call, const Group& group, std::string_view tag,
                                         const comm::Info* info, const comm::ErrorHandler& handler);
Ref<Communicator> intercomm_create_from_groups(Call& call, const Group& local, int local_leader,
                                               Named<Token> remote, int remote_leader,
                                               std::string_view tag, const comm::Info* info,
                                               const comm::ErrorHandler& handler);

inline void session_attach_buffer(Call& /*call*/, Session& session, std::optional<void*> address,
                                  Count size) {
  attach(session.send_buffer(), address, size);
}
inline Detached session_detach_buffer(Call& /*call*/, Session& session) {
  return detach(session.send_buffer());
}
inline Ref<Request> session_flush_buffer(Call& call, Form form, Session& session) {
  return flush(call, form, session.send_buffer(), &session);
}

}  // namespace tutti::front
