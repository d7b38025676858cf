// A method inlined into a lambda, which GCC describes inside the function that defines it.
namespace shapes
{
template <typename Number> struct Box {
    __attribute__((always_inline)) void touch(Number) const
    {
        __asm__ volatile(".globl spot\nspot: nop");
    }
};
} // namespace shapes

int main(int argc, char **)
{
    auto visit = [](long size) __attribute__((noipa))
    {
        __asm__ volatile("nop");
        shapes::Box<long>().touch(size);
    };
    visit(argc);
}
