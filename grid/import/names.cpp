#include "grid/import/names.h"

#include <unicode/translit.h>

#include <algorithm>
#include <cctype>
#include <memory>

#include "core/errors.h"
#include "core/text.h"

namespace vgrid::importer {
namespace {

std::string transliterated(std::string_view label) {
  if (std::ranges::all_of(label, [](unsigned char letter) { return letter < 0x80; }))
    return std::string(label);
  static const std::unique_ptr<icu::Transliterator> to_ascii = [] {
    UErrorCode status = U_ZERO_ERROR;
    std::unique_ptr<icu::Transliterator> made(
        icu::Transliterator::createInstance("Any-Latin; Latin-ASCII", UTRANS_FORWARD, status));
    if (!made) throw MachineError(std::string("cannot load ICU's transliterator: ") + u_errorName(status));
    return made;
  }();
  icu::UnicodeString text = icu::UnicodeString::fromUTF8(label);
  to_ascii->transliterate(text);
  std::string ascii;
  return text.toUTF8String(ascii);
}

std::string cut(const std::string& name, std::size_t length) {
  return name.substr(0, name.find_last_not_of('-', length - 1) + 1);
}

}  // namespace

std::string plain_name(std::string_view label) {
  constexpr std::size_t kBytesThatCount = 200;
  std::string name;
  for (const char letter : transliterated(label.substr(0, kBytesThatCount))) {
    if (std::isalnum(static_cast<unsigned char>(letter)) || letter == '_') {
      name += letter;
    } else if (!name.empty() && (name.back() != '-' || letter == '-')) {
      name += '-';
    }
  }
  return cut(name, std::string::npos);
}

std::string NameSpace::claim(const std::string& wanted, std::size_t length) {
  std::string name = cut(wanted, length);
  const auto [entry, fresh] = taken_.try_emplace(lower_case(name), 1);
  if (fresh) return name;
  std::size_t& number = entry->second;
  do {
    const std::string ending = "-" + std::to_string(++number);
    name = cut(wanted, length - ending.size()) + ending;
  } while (!taken_.try_emplace(lower_case(name), 1).second);
  return name;
}

void NameSpace::reserve(const std::string& name) { taken_.try_emplace(lower_case(name), 1); }

}  // namespace vgrid::importer
