#include "core/byte_rope.h"

#include <gtest/gtest.h>

#include "core/random.h"

namespace vgrid {
namespace {

TEST(ByteRope, HoldsWhatAStringWould) {
  RandomStream random(1, "rope");
  ByteRope rope;
  std::string text;
  for (int step = 0; step < 2000; ++step) {
    std::string more(random.next() % 20, '\0');
    random.fill(more);
    rope.append(ByteRope(more));
    text += more;
    const std::size_t offset = random.next() % (text.size() + 1);
    const std::size_t size = random.next() % 50;
    ASSERT_EQ(rope.part(offset, size).text(), text.substr(offset, size));
    const std::size_t dropped = random.next() % 20;
    rope.drop(dropped);
    text.erase(0, dropped);
    ASSERT_EQ(rope.size(), text.size());
  }
}

TEST(ByteRope, PartsShareTheBytesAndJoinAgain) {
  const ByteRope whole("abcdef");
  ByteRope joined = whole.part(0, 2);
  joined.append(whole.part(2));
  ASSERT_EQ(joined.pieces().size(), 1U);
  EXPECT_EQ(joined.pieces()[0].bytes.data(), whole.pieces()[0].bytes.data());
}

}  // namespace
}  // namespace vgrid
