// Classes, overloads, and exceptions that pass through probed functions.
#include <cstdio>

#define CALLED __attribute__((noipa))

namespace shop
{
int opened = 12;

struct Item {
    int price = 30;
};

struct Cart : Item {
    static int carts;
    long count = 0;

    CALLED int add(int amount)
    {
        if (amount % 2)
            throw amount;
        return static_cast<int>(count += amount);
    }

    CALLED int add(const Item &item)
    {
        return item.price;
    }
};

CALLED int forward(Cart *cart, int amount)
{
    return cart->add(amount);
}
} // namespace shop

int main()
{
    shop::Cart cart;
    int caught = 0;
    for (int i = 0; i < 6; i++) {
        try {
            shop::forward(&cart, i);
        } catch (int) {
            caught++;
        }
    }
    cart.add(shop::Item());
    std::printf("caught %d\n", caught);
}
