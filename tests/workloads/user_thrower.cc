// A library for user_hazards.c, which throws an exception through C code.
extern "C" int catches(int (*through)(int (*)(int), int))
{
    try {
        through([](int value) -> int { throw value; }, 1);
    } catch (int value) {
        return value;
    }
    return 0;
}
