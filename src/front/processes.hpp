#pragma once

#include "front/entry.hpp"

// Spawning, ports and published names.

namespace tutti::front {

/// The elements of an array of info handles, which is yet to be checked.
struct InfosArgument {
  Named<const void*> handles;
  Token (*decode)(const void* first, int index);
};

/// Where MPI_Comm_spawn says how each process has fared.
struct ErrorCodesOut {
  int* first;  ///< Null if they are ignored.
  int success;
  int failure;
};

template <class Abi>
class ProcessEntry : public Entry<Abi> {
  using Info = typename Abi::Info;

 public:
  using Entry<Abi>::Entry;

  static Named<const char*> defer_string(Named<const char*> text) { return text; }
  static Named<Token> defer_hints(Named<Info> handle) {
    return Entry<Abi>::template token<comm::Info>(handle);
  }
  static InfosArgument defer_hints_array(Named<const Info*> handles) {
    return {{handles.value, handles.name}, [](const void* first, int index) {
              return Abi::template decode<comm::Info>(static_cast<const Info*>(first)[index]);
            }};
  }
  static ErrorCodesOut read_error_codes_array(Named<int*> codes) {
    return {codes.value, Abi::to_error(runtime::code_of(ErrorClass::success)),
            Abi::to_error(runtime::code_of(ErrorClass::spawn))};
  }
  static std::string_view read_port(Named<const char*> name) {
    return checked_text(name, ErrorClass::port, 1, Abi::Processes::max_port_name - 1);
  }
};

Ref<Communicator> comm_spawn(Call& call, Named<const char*> command, Named<char**> arguments,
                             int ranks, Named<Token> info, int root, Communicator& comm,
                             ErrorCodesOut codes);
Ref<Communicator> comm_spawn_multiple(Call& call, int count, Named<char**> commands,
                                      Named<char***> arguments, Named<const int*> ranks,
                                      InfosArgument infos, int root, Communicator& comm,
                                      ErrorCodesOut codes);
inline Ref<Communicator> comm_get_parent(Call& call) { return call.rank().parent(); }

void open_port(Call& call, const comm::Info* info, std::span<char> name);
void close_port(Call& call, std::string_view name);
Ref<Communicator> comm_accept(Call& call, Named<const char*> port, Named<Token> info, int root,
                              Communicator& comm);
Ref<Communicator> comm_connect(Call& call, Named<const char*> port, Named<Token> info, int root,
                               Communicator& comm);
Ref<Communicator> comm_join(Call& call, int socket);
void comm_disconnect(Call& call, Communicator& comm);

void publish_name(Call& call, std::string_view service, const comm::Info* info,
                  std::string_view port);
void unpublish_name(Call& call, std::string_view service, const comm::Info* info,
                    std::string_view port);
void lookup_name(Call& call, std::string_view service, const comm::Info* info,
                 std::span<char> port);

}  // namespace tutti::front
