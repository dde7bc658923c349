#pragma once

#include <cstdint>
#include <string_view>
#include <vector>

#include "message/request.hpp"

// What a wait that has lasted says of itself. None of this is touched before then.

namespace tutti::message {

/// One thing that a wait needs. diagnosis::Need explains the kinds.
struct Want {
  enum class Kind : std::uint8_t {
    receive,
    synchronous_send,
    standard_send,
    joint,
    mismatch,
    service,
    outside
  };

  Kind kind = Kind::outside;
  Route route{{.rank = undefined}, {}};
  std::string operation{};        ///< What it is part of, for the user.
  const Object* owner = nullptr;  ///< That of the request, if there is one.
};

/// What keeps a wait from ending. With no wants, it may end by itself.
struct Standstill {
  std::vector<Want> wants;
  bool needs_all = true;

  /// Adds what a running request wants.
  void add(const Request& request);
  /// Adds something that any rank of the job may bring about.
  void add_service(std::string_view what) {
    wants.push_back({.kind = Want::Kind::service, .operation = std::string(what)});
  }
};

// Explanations for `Progress::wait_until`.

inline auto awaiting_message(const Route& route) {
  return [&route](Standstill& standstill) {
    standstill.wants.push_back({Want::Kind::receive, route});
  };
}

inline auto awaiting_service(const char* what) {
  return [what](Standstill& standstill) { standstill.add_service(what); };
}

/// A thread in a wait or a test.
class Waiter {
 public:
  /// Any thread may call it, so it changes nothing.
  virtual void explain(Standstill& standstill) const = 0;

 protected:
  ~Waiter() = default;
};

/// Tells the platform's Judge of the waits.
class Witness {
 public:
  /// Brackets the rest of a wait, from the first time that it is questioned. Others may use the
  /// rank during `admit`.
  virtual void admit(const Waiter& waiter) = 0;
  virtual void dismiss(const Waiter& waiter) noexcept = 0;
  /// Takes the Judge's question, if there is a new one. True if so.
  virtual bool listen() = 0;
  /// Since `listen`, the waiter has polled in vain and found that it cannot go on.
  virtual void confirm(const Waiter& waiter) = 0;
  /// Answers for a test that has failed.
  virtual void report_polling(const Waiter& waiter) = 0;

 protected:
  ~Witness() = default;
};

}  // namespace tutti::message
