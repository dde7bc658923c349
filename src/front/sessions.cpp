#include "front/sessions.hpp"

#include "front/errors.hpp"

namespace tutti::front {
namespace {

Ref<const Group> process_set(Call& call, std::string_view name) {
  Ref<const Group> members = call.rank().factory().process_set(name);
  if (!members) {
    fail(ErrorClass::arg, "pset_name is \"{}\", but the process sets are {} and {}", name,
         comm::process_set_names[0], comm::process_set_names[1]);
  }
  return members;
}

comm::Founding founding(Call& call, const Group& group, std::string_view tag,
                        const comm::Info* info, const comm::ErrorHandler& handler) {
  comm::Founding terms{.factory = call.rank().factory(),
                       .lineage = call.rank().registry<Session>().find(group.session()),
                       .tag = tag,
                       .error_handler = &handler};
  terms.hints.update(info);
  return terms;
}

}  // namespace

Ref<Session> session_init(Call& call, const comm::Info* info, const comm::ErrorHandler& handler) {
  call.rank().registry<Session>().table().reserve();
  Ref<Session> session = Session::start(call.rank(), info, handler);
  call.renew_lock();
  return session;
}

void session_finalize(Call& call, Session& session) {
  const Ref<const Session> alive = &session;
  call.report_to(nullptr);
  // First, so that no other thread can finalise it too.
  call.free(session, "session");
  session.finalize(call.rank());
}

void session_call_errhandler(Call& call, const Session& session, runtime::ErrorCode code) {
  raise_users_error(call, session, code);
}

int session_get_nth_pset(Call& call, const Session& session, const comm::Info* info, int index,
                         int room, Named<char*> name) {
  const int count = session_get_num_psets(call, session, info);
  if (index < 0 || index >= count) {
    fail(ErrorClass::arg, "n is {}, but the session has {} process sets", index, count);
  }
  const std::string_view text = comm::process_set_names[static_cast<std::size_t>(index)];
  copy_text(text, array_of(name, room));
  return static_cast<int>(text.size()) + 1;
}

Ref<comm::Info> session_get_pset_info(Call& call, const Session& /*session*/,
                                      std::string_view name) {
  Ref<comm::Info> info = make_ref<comm::Info>();
  info->set("mpi_size", std::to_string(process_set(call, name)->size()));
  return info;
}

Ref<const Group> group_from_session_pset(Call& call, const Session& session,
                                         std::string_view name) {
  Ref<const Group> members = process_set(call, name);
  members->set_session(session.handle());
  return members;
}

Ref<Communicator> comm_create_from_group(Call& call, const Group& group, std::string_view tag,
                                         const comm::Info* info,
                                         const comm::ErrorHandler& handler) {
  return comm::create_from_group(founding(call, group, tag, info, handler), group);
}

/// Only the leader's remote group and leader are significant. The core checks them, so that the
/// rest of its group fails with it.
Ref<Communicator> intercomm_create_from_groups(Call& call, const Group& local, int local_leader,
                                               Named<Token> remote, int remote_leader,
                                               std::string_view tag, const comm::Info* info,
                                               const comm::ErrorHandler& handler) {
  const Ref<const Group> others = call.find<Group>(remote.value);
  return comm::create_from_groups(founding(call, local, tag, info, handler), local, local_leader,
                                  others.get(), remote_leader);
}

}  // namespace tutti::front
