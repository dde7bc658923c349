#pragma once

#include <list>

#include "diagnosis/testimony.hpp"
#include "message/standstill.hpp"
#include "platform/sites.hpp"
#include "runtime/departures.hpp"

namespace tutti::runtime {

class Rank;

/// Tells the platform's Judge what the rank's threads wait for, once they have stood still.
class Witness final : public message::Witness {
 public:
  explicit Witness(Rank& rank) : rank_(rank), departures_(rank) {}

  /// From here on, the program starts nothing before all ranks have come as far.
  void set_finalizing(bool finalizing) { finalizing_ = finalizing; }

  void admit(const message::Waiter& waiter) override;
  void dismiss(const message::Waiter& waiter) noexcept override;
  bool listen() override;
  void confirm(const message::Waiter& waiter) override;
  void report_polling(const message::Waiter& waiter) override;

 private:
  /// A confirmation holds while the rank's moves and the question stay the same.
  using Stamp = std::pair<std::uint64_t, std::uint64_t>;

  struct Thread {
    const message::Waiter* waiter;
    platform::Sites::Caller caller;
    int name;
    std::optional<Stamp> confirmed;
  };

  Thread identify(const message::Waiter& waiter);
  std::optional<Count> look_at_other_threads() const;
  void end_if_others_have_left(const diagnosis::Testimony& testimony);
  diagnosis::Testimony outline(diagnosis::Testimony::State state) const;
  bool tell(diagnosis::Testimony testimony, const std::list<Thread>& threads);

  Rank& rank_;
  std::list<Thread> threads_;
  std::uint64_t comings_and_goings_ = 0;
  diagnosis::Question question_;
  /// The epoch, question and `may_wake` that the judge last heard, while a thread waits.
  std::optional<std::tuple<std::uint64_t, std::uint64_t, bool>> told_;
  Departures departures_;
  /// The epoch in which all threads were found to wait for processes that have left, and when.
  std::optional<std::pair<std::uint64_t, platform::Nanoseconds>> blocked_since_;
  bool finalizing_ = false;
};

}  // namespace tutti::runtime
