#include "machine/text.hpp"

#include <algorithm>
#include <charconv>
#include <locale>

#include "machine/limits.hpp"

namespace tutti::machine {
namespace {

int line_at_end(std::string_view text) {
  return 1 + static_cast<int>(std::ranges::count(text, '\n'));
}

std::string from_utf16(std::string_view file_name, std::string_view bytes, bool big_endian) {
  std::u16string units(bytes.size() / 2, u'\0');
  for (std::size_t unit = 0; unit < units.size(); ++unit) {
    const auto first = static_cast<unsigned char>(bytes[2 * unit]);
    const auto second = static_cast<unsigned char>(bytes[2 * unit + 1]);
    units[unit] = static_cast<char16_t>(big_endian ? first << 8 | second : second << 8 | first);
  }
  using Converter = std::codecvt<char16_t, char8_t, std::mbstate_t>;
  std::u8string encoded(3 * units.size(), u8'\0');
  std::mbstate_t state{};
  const char16_t* const end = units.data() + units.size();
  const char16_t* read = nullptr;
  char8_t* written = nullptr;
  std::use_facet<Converter>(std::locale::classic())
      .out(state, units.data(), end, read, encoded.data(), encoded.data() + encoded.size(),
           written);
  std::string text(encoded.data(), written);
  if (read != end || bytes.size() % 2 != 0) {
    Place{file_name, line_at_end(text)}.refuse("the UTF-16 text is damaged or cut short here");
  }
  return text;
}

std::string to_utf8(std::string_view file_name, std::string_view bytes) {
  // Both kinds of file start with ASCII, so a zero byte shows UTF-16 that lacks its mark.
  const std::size_t zero = bytes.substr(0, 2).find('\0');
  const bool big_endian = bytes.starts_with("\xFE\xFF") || zero == 0;
  const bool little_endian = bytes.starts_with("\xFF\xFE") || zero == 1;
  return big_endian || little_endian ? from_utf16(file_name, bytes, big_endian)
                                     : std::string(bytes);
}

}  // namespace

void Place::refuse_for(std::string_view cause) const {
  fail(ErrorClass::arg, "{}:{}: {}", file, line, cause);
}

std::string decode_text(std::string_view file_name, std::string_view bytes) {
  if (bytes.size() > most_file_bytes) {
    Place{file_name}.refuse("the file is larger than the limit of {} MiB", most_file_bytes >> 20);
  }
  std::string text = to_utf8(file_name, bytes);
  constexpr std::string_view byte_order_mark = "\xEF\xBB\xBF";
  std::size_t kept = 0;
  for (std::size_t at = 0; at < text.size(); ++at) {
    const std::string_view rest = std::string_view(text).substr(at);
    if (rest.starts_with(byte_order_mark)) {  // Files that were joined have one in the middle.
      at += byte_order_mark.size() - 1;
    } else if (!rest.starts_with("\r\n")) {
      text[kept++] = rest.front() == '\r' ? '\n' : rest.front();
    }
  }
  text.resize(kept);
  if (const std::size_t zero = text.find('\0'); zero != std::string::npos) {
    Place{file_name, line_at_end(std::string_view(text).substr(0, zero))}.refuse(
        "a zero byte; this is not text in UTF-8 or UTF-16");
  }
  return text;
}

std::string_view trim(std::string_view text) {
  constexpr std::string_view blanks = " \t\n\v\f";
  text.remove_prefix(std::min(text.find_first_not_of(blanks), text.size()));
  return text.substr(0, text.find_last_not_of(blanks) + 1);
}

std::vector<std::string_view> split(std::string_view text, char separator) {
  std::vector<std::string_view> pieces;
  for (std::size_t start = 0; start <= text.size();) {
    const std::size_t end = std::min(text.find(separator, start), text.size());
    pieces.push_back(trim(text.substr(start, end - start)));
    start = end + 1;
  }
  return pieces;
}

std::string quote(std::string_view text) {
  constexpr std::size_t longest = 60;
  std::string shown(text.substr(0, longest));
  std::ranges::replace_if(
      shown, [](unsigned char letter) { return letter < ' '; }, '?');
  return fmt::format("\"{}{}\"", shown, text.size() > longest ? "..." : "");
}

int parse_whole_number(std::string_view text, int least, int most) {
  const std::string_view digits = trim(text);
  int number = 0;
  const auto [end, fault] = std::from_chars(digits.begin(), digits.end(), number);
  if (fault != std::errc() || end != digits.end() || number < least || number > most) {
    fail(ErrorClass::arg, "{} is not a whole number from {} to {}", quote(text), least, most);
  }
  return number;
}

}  // namespace tutti::machine
