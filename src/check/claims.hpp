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
class Claims {
  struct Run {
    std::uintptr_t end;
    const Operation* holder;
  };
  using Runs = std::map<std::uintptr_t, Run>;

 public:
  /// A buffer of more separate runs than this is not looked at.
  static constexpr Count most_runs = Count{1} << 20;

  /// One operation's bytes, until it is destroyed or released.
  class Claim {
   public:
    Claim() = default;
    Claim(const Claim&) = delete;
    Claim& operator=(const Claim&) = delete;
    ~Claim() { release(); }

    void release();

   private:
    friend class Claims;

    Runs* all_ = nullptr;
    std::vector<Runs::iterator> own_;
  };

  /// Adds `region` to the claim of `holder`. Returns the holder of a byte that is taken, which may
  /// be the same, or else null.
  const Operation* stake(const Region& region, const Operation& holder, Claim& claim);

 private:
  Runs runs_;
};

}  // namespace tutti::check
