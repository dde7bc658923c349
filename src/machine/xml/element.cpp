#include "machine/xml/element.hpp"

#include <algorithm>
#include <array>

#include "machine/limits.hpp"

namespace tutti::machine::xml {
namespace {

/// Parts of the format that would change a run's times, so they cannot just be skipped.
constexpr std::array<std::pair<std::string_view, std::string_view>, 4> unsupported{{
    {"include", "paste the other file's contents here"},
    {"peer", "it needs Vivaldi routing"},
    {"actor", "the command line says what runs"},
    {"process", "the command line says what runs"},
}};

bool contains(Element::Words words, std::string_view word) {
  return std::ranges::find(words, word) != words.end();
}

std::string listed(Element::Words words) {
  std::string list;
  for (const std::string_view word : words) list.append(list.empty() ? "" : ", ").append(word);
  return list;
}

char lower_case(char letter) {
  return letter >= 'A' && letter <= 'Z' ? static_cast<char>(letter - 'A' + 'a') : letter;
}

pugi::xml_attribute find_attribute(pugi::xml_node node, std::string_view name) {
  pugi::xml_attribute attribute = node.first_attribute();
  while (!attribute.empty() && attribute.name() != name) attribute = attribute.next_attribute();
  return attribute;
}

}  // namespace

std::string_view Element::tag() const { return node_.name(); }

bool Element::is(Words tags) const { return contains(tags, tag()); }

FileLine Element::place() const { return document_->place_of(node_.name()); }

FileLine Element::place(std::string_view attribute) const {
  const pugi::xml_attribute found = find_attribute(node_, attribute);
  return found.empty() ? place() : document_->place_of(found.name());
}

std::vector<Element> Element::children() const {
  std::vector<Element> elements;
  for (const pugi::xml_node child : node_.children()) {
    if (child.type() == pugi::node_element) elements.emplace_back(*document_, child);
    std::string_view stray = trim(child.value());
    while (stray.starts_with(byte_order_mark)) stray = trim(stray.substr(byte_order_mark.size()));
    if (stray.empty()) continue;
    document_->place_of(stray.data())
        .refuse("stray text {}; a comment goes between <!-- and -->",
                quote(stray.substr(0, stray.find_first_of("\r\n"))));
  }
  return elements;
}

std::pair<std::string, FileLine> Element::content() const {
  std::string text;
  FileLine end = place();
  for (const pugi::xml_node child : node_.children()) {
    if (child.type() == pugi::node_element) Element(*document_, child).refuse_as_unexpected();
    const std::string_view piece = child.value();
    if (piece.empty()) continue;
    // Comments and tags take lines too.
    const int skipped = document_->place_of(piece.data()).line - end.line;
    text.append(static_cast<std::size_t>(std::max(skipped, 0)), '\n').append(piece);
    end = document_->place_of(piece.data() + piece.size());
  }
  return {std::move(text), place()};
}

void Element::allow_attributes(Words names) const {
  for (const pugi::xml_attribute attribute : node_.attributes()) {
    const std::string_view given = attribute.name();
    if (!contains(names, given)) {
      place(given).refuse("<{}> has no attribute {}; it takes {}", tag(), quote(given),
                          listed(names));
    }
    if (find_attribute(node_, given) != attribute) {
      document_->place_of(attribute.name()).refuse("<{}> has {} twice", tag(), given);
    }
  }
}

void Element::allow_children(Words tags) const {
  for (const Element& child : children()) {
    if (!child.is(tags)) child.refuse_as_unexpected();
  }
}

void Element::refuse_as_unexpected() const {
  for (const auto& [known, reason] : unsupported) {
    if (known == tag()) place().refuse("<{}> is not supported: {}", known, reason);
  }
  place().refuse("<{}> cannot hold an element {}", node_.parent().name(), quote(tag()));
}

bool Element::has(std::string_view attribute) const {
  return *find_attribute(node_, attribute).value() != '\0';
}

void Element::require(std::string_view attribute) const {
  if (text(attribute).empty()) refuse(attribute, "it is empty");
}

std::string_view Element::text(std::string_view attribute) const {
  const pugi::xml_attribute found = find_attribute(node_, attribute);
  if (found.empty()) place().refuse("<{}> lacks the attribute {}", tag(), attribute);
  return found.value();
}

std::string_view Element::name(std::string_view attribute) const {
  const std::string_view value = text(attribute);
  if (value.empty() || value.size() > most_name_bytes) {
    refuse(attribute, fmt::format("a name has from 1 to {} bytes", most_name_bytes));
  }
  return value;
}

std::string_view Element::choice(std::string_view attribute, Words words) const {
  if (!has(attribute)) return *words.begin();
  const std::string_view value = trim(text(attribute));
  for (const std::string_view word : words) {
    if (std::ranges::equal(word, value, {}, lower_case, lower_case)) return word;
  }
  refuse(attribute, fmt::format("{} is not supported; use one of {}", quote(value), listed(words)));
}

void Element::refuse(std::string_view attribute, std::string_view cause) const {
  place(attribute).refuse("{} of <{}>: {}", attribute, tag(), cause);
}

Document::Document(std::string_view file_name, std::string_view bytes) : file_name_(file_name) {
  // As a fragment, text outside the root stays to be refused. Changing line ends would move it.
  const pugi::xml_parse_result result = tree_.load_buffer(
      bytes.data(), bytes.size(), (pugi::parse_default | pugi::parse_fragment) & ~pugi::parse_eol);
  find_line_ends(bytes, result.encoding);
  if (!result) place_at(result.offset).refuse("malformed XML: {}", result.description());
  if (const pugi::xml_node first = tree_.first_child()) {
    text_ =
        (first.type() == pugi::node_element ? first.name() : first.value()) - first.offset_debug();
  }
}

// pugixml counts no lines, and its offsets are those of the text in UTF-8.
void Document::find_line_ends(std::string_view bytes, pugi::xml_encoding encoding) {
  const bool is_utf16 = encoding == pugi::encoding_utf16_le || encoding == pugi::encoding_utf16_be;
  const bool is_utf32 = encoding == pugi::encoding_utf32_le || encoding == pugi::encoding_utf32_be;
  const bool big_endian =
      encoding == pugi::encoding_utf16_be || encoding == pugi::encoding_utf32_be;
  const std::size_t width = is_utf32 ? 4 : is_utf16 ? 2 : 1;
  for (std::uint32_t offset = 0, last = 0; bytes.size() >= width; bytes.remove_prefix(width)) {
    std::uint32_t unit = 0;
    for (std::size_t at = 0; at < width; ++at) {
      unit = unit << 8 | static_cast<unsigned char>(bytes[big_endian ? at : width - 1 - at]);
    }
    if (unit == 0) place_at(offset).refuse_zero_byte();
    if (unit == '\r' || (unit == '\n' && last != '\r')) line_ends_.push_back(offset);
    const bool is_surrogate = unit >= 0xD800 && unit < 0xE000;
    offset += encoding == pugi::encoding_utf8 || unit < 0x80 ? 1
              : unit < 0x800 || is_surrogate                 ? 2
              : unit < 0x10000                               ? 3
                                                             : 4;
    last = unit;
  }
}

Element Document::root() const {
  const std::vector<Element> elements = Element(*this, tree_).children();
  if (elements.empty()) FileLine{file_name_}.refuse("the file holds no <platform>");
  if (elements.size() > 1) elements[1].place().refuse("a file has one outermost element");
  return elements.front();
}

FileLine Document::place_at(std::ptrdiff_t offset) const {
  const auto end = std::ranges::lower_bound(line_ends_, offset);
  return {file_name_, static_cast<int>(end - line_ends_.begin()) + 1};
}

}  // namespace tutti::machine::xml
