#include "cli/sweep/placeholders.hpp"

#include <algorithm>
#include <cmath>

#include "os/command.hpp"

namespace tutti::sweep {
namespace {

constexpr std::size_t longest_formula = 200;

bool starts_name(unsigned char letter) { return std::isalpha(letter) != 0 || letter == '_'; }
bool continues_name(unsigned char letter) { return starts_name(letter) || std::isdigit(letter); }

bool looks_like_formula(std::string_view text) {
  return text.size() <= longest_formula && std::ranges::any_of(text, starts_name) &&
         std::ranges::all_of(text, [](char letter) {
           return continues_name(letter) ||
                  std::string_view("+-*/^(). ").find(letter) != std::string_view::npos;
         });
}

/// Arithmetic, by recursive descent.
class Formula {
 public:
  Formula(std::string_view text, const Bindings& bindings, std::set<std::string>& used)
      : text_(text), rest_(text), bindings_(bindings), used_(used) {}

  std::string evaluate() {
    if (is_name(trim(text_))) return look_up(trim(text_));
    const double value = sum();
    if (!trim(rest_).empty()) reject(fmt::format("\"{}\" is not expected", trim(rest_)));
    if (!(std::abs(value) < 1e15)) reject("the result is not a number below 1e15");
    return is_whole_ ? std::to_string(std::llround(value)) : fmt::format("{:.12g}", value);
  }

 private:
  [[noreturn]] void reject(std::string_view cause) const {
    refuse("{{{0}}}: {1}; for the braces themselves, write {{{{{0}}}}}", text_, cause);
  }

  const std::string& look_up(std::string_view name) {
    const auto found = bindings_.find(name);
    if (found == bindings_.end()) reject(fmt::format("there is no --param {}", name));
    used_.emplace(name);
    return found->second;
  }

  bool take(char sign) {
    rest_ = trim(rest_);
    if (!rest_.starts_with(sign)) return false;
    rest_.remove_prefix(1);
    return true;
  }

  double sum() {
    for (double value = product();;) {
      if (take('+')) {
        value += product();
      } else if (take('-')) {
        value -= product();
      } else {
        return value;
      }
    }
  }

  double product() {
    for (double value = power();;) {
      if (take('*')) {
        value *= power();
      } else if (take('/')) {
        value /= power();
      } else {
        return value;
      }
    }
  }

  double power() {
    if (take('-')) return -power();
    const double base = operand();
    return take('^') ? std::pow(base, power()) : base;
  }

  double enclosed() {
    const double value = sum();
    if (!take(')')) reject("a ) is missing");
    return value;
  }

  double operand() {
    if (take('(')) return enclosed();
    if (rest_.empty() || !starts_name(rest_.front())) {
      const std::optional<double> number = take_value(rest_);
      if (!number) reject("a number or a name is missing");
      return *number;
    }
    const std::string_view name(rest_.begin(), std::ranges::find_if_not(rest_, continues_name));
    rest_.remove_prefix(name.size());
    if (take('(')) return call(name, enclosed());
    std::string_view text = look_up(name);
    const std::optional<double> number = take_value(text);
    if (!number || !text.empty()) reject(fmt::format("\"{}\" is no number", look_up(name)));
    return *number;
  }

  std::optional<double> take_value(std::string_view& text) {
    const char* const start = text.data();
    const std::optional<double> number = take_number<double>(text);
    is_whole_ &= number && *number == std::floor(*number) &&
                 std::find(start, text.data(), '.') == text.data();
    return number;
  }

  double call(std::string_view name, double value) const {
    if (name == "sqrt") return std::sqrt(value);
    if (name == "cbrt") return std::cbrt(value);
    if (name == "log2") return std::log2(value);
    if (name == "round") return std::round(value);
    reject("the functions are sqrt, cbrt, log2 and round");
  }

  std::string_view text_;
  std::string_view rest_;
  const Bindings& bindings_;
  std::set<std::string>& used_;
  bool is_whole_ = true;  ///< A formula of whole numbers gives one, as a program's sizes are.
};

}  // namespace

bool is_name(std::string_view text) {
  return !text.empty() && starts_name(text.front()) && std::ranges::all_of(text, continues_name);
}

std::string fill_in(std::string_view text, const Bindings& bindings, std::set<std::string>& used) {
  std::string filled;
  for (std::size_t at = 0; at < text.size(); ++at) {
    const std::size_t end = text[at] == '{' ? text.find_first_of("{}", at + 1) : text.size();
    const char before = at > 0 ? text[at - 1] : ' ';
    if (end >= text.size() || text[end] != '}' || before == '$' ||
        !looks_like_formula(text.substr(at + 1, end - at - 1))) {
      filled += text[at];
      continue;
    }
    const std::string_view formula = text.substr(at + 1, end - at - 1);
    const bool is_doubled = before == '{' && text.substr(end).starts_with("}}");
    filled += is_doubled ? std::string(formula) : Formula(formula, bindings, used).evaluate();
    at = end;
  }
  return filled;
}

}  // namespace tutti::sweep
