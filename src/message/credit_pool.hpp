#pragma once

#include <algorithm>

#include "base/types.hpp"

namespace tutti::message {

/// What eager data costs its sender's credit. An empty message takes room too.
constexpr Count charge_for(Count bytes) { return bytes + 128; }

/// A receiver's account of one sender's unexpected messages.
struct CreditAccount {
  Count share = 0;  ///< The credit that the sender starts with.
  Count held = 0;   ///< What its unexpected messages were charged.
  Count lent = 0;   ///< How much of that it has been given back already.
};

/// Lets one sender use the room that the others leave, up to the receiver's `unexpected_limit`.
///
/// A sender that has run out is repaid early for messages that are still held. So it never has more
/// than its share to spend, and no idle credit has to be fetched back: the loan ends as the
/// messages are received.
class CreditPool {
 public:
  explicit CreditPool(Count limit) : room_(limit) {}

  void hold(CreditAccount& account, Count charge) {
    account.held += charge;
    if (account.lent == 0) room_ -= charge;
  }

  /// Returns how much of the charge had been repaid early.
  Count release(CreditAccount& account, Count charge) {
    if (account.lent == 0) [[likely]] {
      account.held -= charge;
      room_ += charge;
      return 0;
    }
    const Count before = claim_of(account);
    account.held -= charge;
    const Count repaid = std::max<Count>(account.lent - account.held, 0);
    account.lent -= repaid;
    room_ += before - claim_of(account);
    return repaid;
  }

  /// Returns the credit that the sender is to get.
  Count lend(CreditAccount& account) {
    const Count most_claim = room_ + claim_of(account);
    const Count loan = std::min(account.held, most_claim - account.share) - account.lent;
    if (loan <= 0) return 0;
    account.lent += loan;
    room_ = most_claim - claim_of(account);
    return loan;
  }

 private:
  /// A sender that has borrowed is likely to spend all that it has.
  static Count claim_of(const CreditAccount& account) {
    return account.lent > 0 ? account.share + account.lent : account.held;
  }

  Count room_;  ///< Less than none if the senders' own shares come to more.
};

}  // namespace tutti::message
