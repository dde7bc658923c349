#include "shm/copier.hpp"

#include <algorithm>
#include <utility>

#ifdef __x86_64__
#include <emmintrin.h>
#endif

namespace tutti::shm {

void copy_by_vectors(std::byte* to, const std::byte* from, Count bytes) {
  for (Count done = 0; done < bytes; done += longest_vector_copy) {
    auto step = static_cast<std::size_t>(std::min(longest_vector_copy, bytes - done));
    asm("" : "+r"(step));  // A compiler that knows the bound uses the string instruction itself.
    std::memcpy(to + done, from + done, step);
  }
}

#if defined(__x86_64__) && !defined(__SANITIZE_THREAD__)

namespace {

/// More than a ring's arena holds, and no round number, so that trials visit every place in it.
constexpr Count bytes_between_trials = 1021 * kibibyte;
constexpr Count copies_between_unsettled_trials = 7;
constexpr Count diverted_between_trials = 32 * mebibyte;
constexpr Count trusted_between_trials = 128 * mebibyte;
constexpr Count largest_trial = 8 * kibibyte;

void copy_around_cache(std::byte* to, const std::byte* from, Count bytes) {
  const auto stream_line = [](std::byte* line, const std::byte* source) {
#pragma GCC unroll 4
    for (int part = 0; part < 4; ++part) {
      _mm_stream_si128(reinterpret_cast<__m128i*>(line) + part,
                       _mm_loadu_si128(reinterpret_cast<const __m128i*>(source) + part));
    }
  };
  for (; bytes >= cache_line; bytes -= cache_line, to += cache_line, from += cache_line) {
    stream_line(to, from);
  }
  if (bytes > 0) {
    // Part of a line would have to be merged with the rest in memory.
    std::byte last[cache_line] = {};
    copy_tiny(last, from, bytes);
    stream_line(to, last);
  }
  _mm_sfence();
}

}  // namespace

void Copier::copy_large(std::byte* to, const std::byte* from, Count bytes) {
  bytes_until_trial_ -= bytes;
  if (bytes_until_trial_ < 0) {
    const Count tried = std::min(bytes, largest_trial) / (2 * cache_line) * (2 * cache_line);
    hold_trial(to, from, tried);
    to += tried;
    from += tried;
    bytes -= tried;
  }
  if (reader_is_far()) {
    copy_around_cache(to, from, bytes);
  } else {
    std::memcpy(to, from, static_cast<std::size_t>(bytes));
  }
}

// Reading costs about what writing did, less the fence. So with a fence's cost taken from one line,
// bypassing wins if twice its time, less that cost, is below twice the time through the cache.
void Copier::hold_trial(std::byte* to, const std::byte* from, Count bytes) {
  _mm_mfence();
  platform::Nanoseconds mark = clock_->now();
  const auto lap = [&] {
    _mm_mfence();
    const platform::Nanoseconds start = std::exchange(mark, clock_->now());
    return mark - start;
  };
  const Count half = bytes / 2;
  std::memcpy(to, from, static_cast<std::size_t>(half));
  const platform::Nanoseconds through_cache = lap();
  copy_around_cache(to + half, from + half, half - cache_line);
  const platform::Nanoseconds around_cache = lap();
  copy_around_cache(to + bytes - cache_line, from + bytes - cache_line, cache_line);
  const bool far = 2 * around_cache - std::min(lap(), around_cache) < 2 * through_cache;
  votes_ = std::clamp(votes_ + (far ? 1 : -1), 1 - max_votes, max_votes);
  const bool settled = votes_ == max_votes || reader_is_near();
  bytes_until_trial_ = settled ? bytes_between_trials : copies_between_unsettled_trials * bytes;
  if (settled) bytes_on_trust_ = trusted_between_trials;
  bytes_to_divert_ = settled ? diverted_between_trials : 0;
}

#else

void Copier::copy_large(std::byte* to, const std::byte* from, Count bytes) {
  std::memcpy(to, from, static_cast<std::size_t>(bytes));
  votes_ = 1 - max_votes;
  clock_ = nullptr;
}

#endif

}  // namespace tutti::shm
