#pragma once

#include <tutti/team/call.hpp>
#include <tutti/team/error.hpp>

namespace tutti {
namespace detail {

void run_in_scope(void (*body)(void*), void* context);

}  // namespace detail

/// Runs `body`, and waits for every operation that this thread started in it, outside inner scopes.
/// What a detached future borrows must outlive the call.
///
/// Throws a FinishError if any operation had an error that no `get` has thrown. Otherwise what the
/// body throws passes through, after the wait.
template <class Body>
void finish(Body body) {
  detail::run_in_scope([](void* context) { (*static_cast<Body*>(context))(); }, &body);
}

}  // namespace tutti
