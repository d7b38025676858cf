/* A library for user_tree.c. */
long library_total = 1000;

long library_add(long amount)
{
    return library_total += amount;
}
