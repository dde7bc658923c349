#include "base/text_file.hpp"

#include <algorithm>
#include <locale>

namespace tutti {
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
    FileLine{file_name, line_at_end(text)}.refuse("the UTF-16 text is damaged or cut short here");
  }
  return text;
}

std::string to_utf8(std::string_view file_name, std::string_view bytes) {
  // Every kind of file starts with ASCII, so a zero byte shows UTF-16 that lacks its mark.
  const std::size_t zero = bytes.substr(0, 2).find('\0');
  const bool big_endian = bytes.starts_with("\xFE\xFF") || zero == 0;
  const bool little_endian = bytes.starts_with("\xFF\xFE") || zero == 1;
  return big_endian || little_endian ? from_utf16(file_name, bytes, big_endian)
                                     : std::string(bytes);
}

}  // namespace

void FileLine::refuse_for(std::string_view cause) const {
  fail(ErrorClass::arg, "{}:{}: {}", file, line, cause);
}

std::string decode_text(std::string_view file_name, std::string_view bytes) {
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
    FileLine{file_name, line_at_end(std::string_view(text).substr(0, zero))}.refuse(
        "a zero byte; this is not text in UTF-8 or UTF-16");
  }
  return text;
}

}  // namespace tutti
