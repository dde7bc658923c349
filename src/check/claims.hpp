#pragma once

#include <map>
#include <vector>

#include "check/region.hpp"

// The memory that operations under way have been given.

namespace tutti::check {

struct Operation;

/// Of the bytes that a send reads.
std::uint64_t hash_of_contents(const Region& region);

/// The bytes that receives may write, of which none belongs to two.
///
/// A buffer with gaps is at first held as the one span that covers it, and is split into its runs
/// only when another reaches into that.
class Claims {
 public:
  /// A buffer of more separate runs than this is not looked at.
  static constexpr Count most_runs = Count{1} << 20;

  class Claim;

 private:
  struct Run {
    std::uintptr_t end;
    Claim* claim;
    Region unsplit{};  ///< Has a type while this is such a span.
  };
  using Runs = std::map<std::uintptr_t, Run>;

 public:
  /// One operation's bytes, until it is destroyed or released.
  class Claim {
   public:
    explicit Claim(const Operation& holder) : holder_(holder) {}
    Claim(const Claim&) = delete;
    Claim& operator=(const Claim&) = delete;
    ~Claim() { release(); }

    void release();

   private:
    friend class Claims;

    const Operation& holder_;
    Runs* all_ = nullptr;
    std::vector<Runs::iterator> own_;
  };

  /// Adds `region` to the claim. Returns the holder of a byte that is taken, which may be the
  /// claim's own, or else null.
  const Operation* stake(const Region& region, Claim& claim);

 private:
  Runs::iterator first_ending_after(std::uintptr_t address);
  void split(Runs::iterator span);
  const Operation* take_runs(const Region& region, Claim& claim);

  Runs runs_;
};

}  // namespace tutti::check
