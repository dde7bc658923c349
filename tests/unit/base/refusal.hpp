#pragma once

#include <gtest/gtest.h>

#include <string_view>

#include "base/error.hpp"

namespace tutti {

/// Succeeds if `action` throws an Error of the given class whose message holds `words`.
template <class Action>
testing::AssertionResult refuses(ErrorClass error_class, std::string_view words, Action action) {
  try {
    action();
  } catch (const Error& error) {
    const bool matches = error.error_class() == error_class &&
                         std::string_view(error.what()).find(words) != std::string_view::npos;
    return testing::AssertionResult(matches)
           << "class " << static_cast<int>(error.error_class()) << ": " << error.what();
  }
  return testing::AssertionFailure() << "nothing was refused";
}

}  // namespace tutti

#define EXPECT_REFUSED(expression, error_class, words) \
  EXPECT_TRUE(                                         \
      ::tutti::refuses(::tutti::ErrorClass::error_class, words, [&] { (void)(expression); }))
