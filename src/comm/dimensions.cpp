#include "comm/dimensions.hpp"

#include <algorithm>
#include <limits>
#include <vector>

#include "base/error.hpp"
#include "base/types.hpp"

namespace tutti::comm {
namespace {

/// An int has at most 30 prime factors, so any length after this many is 1, as is the last of them.
constexpr std::size_t max_searched_lengths = 31;

/// Stops growing once it is beyond every int.
Count bounded_power(Count base, std::size_t exponent) {
  Count power = 1;
  for (; exponent > 0 && power <= std::numeric_limits<int>::max(); --exponent) power *= base;
  return power;
}

/// In ascending order, with repeats.
std::vector<int> prime_factors(int number) {
  std::vector<int> primes;
  for (int prime = 2; prime <= number / prime; ++prime) {
    for (; number % prime == 0; number /= prime) primes.push_back(prime);
  }
  if (number > 1) primes.push_back(number);
  return primes;
}

/// In ascending order.
std::vector<int> divisors_from(std::span<const int> primes) {
  std::vector<int> divisors{1};
  std::size_t before_prime = 0;
  for (std::size_t index = 0; index < primes.size(); ++index) {
    if (index == 0 || primes[index] != primes[index - 1]) before_prime = divisors.size();
    // The newest block has the highest power of this prime so far.
    const std::size_t block = divisors.size() - before_prime;
    for (std::size_t offset = 0; offset < before_prime; ++offset) {
      divisors.push_back(divisors[block + offset] * primes[index]);
    }
  }
  std::ranges::sort(divisors);
  return divisors;
}

/// Goes through the descending lists of factors in lexicographic order, and leaves a branch as soon
/// as it cannot match the best spread so far. Giving each prime to the shortest side would be
/// simpler, but makes 72 into 12 x 6, not 9 x 8.
class Search {
 public:
  Search(int product, std::size_t count)
      : primes_(prime_factors(product)), divisors_(divisors_from(primes_)), trial_(count) {
    extend(0, product);
  }

  const std::vector<int>& best() const { return best_; }

 private:
  /// Chooses the factors from `position` on, whose product is `rest`.
  void extend(std::size_t position, int rest) {
    const std::size_t places = trial_.size() - position;
    if (places == 1) {
      trial_.back() = rest;
      if (trial_is_better()) {
        best_spread_ = trial_.front() - rest;
        best_ = trial_;
      }
      return;
    }
    const int ceiling = position == 0 ? rest : std::min(rest, trial_[position - 1]);
    for (auto factor = smallest_leader(rest, places);
         factor != divisors_.end() && *factor <= ceiling; ++factor) {
      if (rest % *factor != 0) continue;
      trial_[position] = *factor;
      // A larger factor here would leave even less for the others.
      const Count needed = std::max(1, trial_.front() - best_spread_);
      if (bounded_power(needed, places - 1) > rest / *factor) return;
      extend(position + 1, rest / *factor);
    }
  }

  bool trial_is_better() const {
    const int spread = trial_.front() - trial_.back();
    if (spread != best_spread_) return spread < best_spread_;
    return std::lexicographical_compare(best_.rbegin(), best_.rend(), trial_.rbegin(),
                                        trial_.rend());
  }

  /// The largest of `places` factors of `rest` is at least its root, and at least its largest
  /// prime.
  std::vector<int>::const_iterator smallest_leader(int rest, std::size_t places) const {
    int largest_prime = 1;
    for (const int prime : primes_) {
      if (rest % prime == 0) largest_prime = prime;
    }
    return std::ranges::partition_point(divisors_, [&](int divisor) {
      return divisor < largest_prime || bounded_power(divisor, places) < rest;
    });
  }

  std::vector<int> primes_;
  std::vector<int> divisors_;
  std::vector<int> trial_;
  std::vector<int> best_;
  int best_spread_ = std::numeric_limits<int>::max();
};

/// What the free lengths must multiply to.
int divide_by_fixed(int nodes, std::span<const int> lengths) {
  if (nodes <= 0) fail(ErrorClass::arg, "nnodes is {}, but must be at least 1", nodes);
  int rest = nodes;
  for (std::size_t index = 0; index < lengths.size(); ++index) {
    const int length = lengths[index];
    if (length < 0) fail(ErrorClass::dims, "dims[{}] is {}, but must be at least 0", index, length);
    if (length == 0) continue;
    if (rest % length != 0) {
      fail(ErrorClass::dims,
           "nnodes is {}, which the entries of dims up to dims[{}] = {} do not divide", nodes,
           index, length);
    }
    rest /= length;
  }
  return rest;
}

}  // namespace

void balance_dimensions(int nodes, std::span<int> lengths) {
  const int rest = divide_by_fixed(nodes, lengths);
  const auto free_count = static_cast<std::size_t>(std::ranges::count(lengths, 0));
  if (free_count == 0) {
    if (rest == 1) return;
    fail(ErrorClass::dims, "nnodes is {}, but dims makes {} and has no zero to fill in", nodes,
         nodes / rest);
  }
  const Search search(rest, std::min(free_count, max_searched_lengths));
  auto next = search.best().begin();
  for (int& length : lengths) {
    if (length == 0) length = next == search.best().end() ? 1 : *next++;
  }
}

}  // namespace tutti::comm
