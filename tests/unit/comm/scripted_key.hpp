#pragma once

#include <functional>
#include <utility>
#include <vector>

#include "comm/attributes.hpp"

namespace tutti::comm {

/// The owner, and the int that the attribute pointed to, for each delete callback in turn.
using Deletions = std::vector<std::pair<HandleValue, int>>;

/// A keyval for pointers into an array of ints, whose callbacks do what a test tells them. A copy
/// points to the next int.
struct ScriptedKey {
  explicit ScriptedKey(Deletions& log) : deletions(log) {
    const UserFunction unused = [] {};
    keyval = make_ref<Keyval>(OwnerKind::communicator,
                              Keyval::Callbacks{Keyval::Copying::by_user, unused, copy_value,
                                                unused, delete_value, this});
  }

  static int copy_value(UserFunction /*function*/, HandleValue owner, Handle /*keyval*/,
                        void* extra_state, void* value, void*& copy, bool& wanted) {
    auto& key = *static_cast<ScriptedKey*>(extra_state);
    key.copied_from = owner;
    copy = static_cast<int*>(value) + 1;
    wanted = key.wants_copy;
    return key.on_copy();
  }

  static int delete_value(UserFunction /*function*/, HandleValue owner, Handle keyval, void* value,
                          void* extra_state) {
    auto& key = *static_cast<ScriptedKey*>(extra_state);
    key.seen_keyval = keyval;
    key.deletions.emplace_back(owner, *static_cast<int*>(value));
    return key.on_delete();
  }

  Deletions& deletions;
  Ref<Keyval> keyval;
  bool wants_copy = true;
  std::function<int()> on_copy = [] { return 0; };
  std::function<int()> on_delete = [] { return 0; };
  HandleValue copied_from = 0;
  Handle seen_keyval = no_handle;
};

/// Zero if no callback fails.
template <class Action>
int code_thrown_by(Action action) {
  try {
    action();
  } catch (const CallbackError& error) {
    return error.code();
  }
  return 0;
}

}  // namespace tutti::comm
