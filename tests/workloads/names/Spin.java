class Spin {
    static int scramble(int rounds) {
        int value = 1;
        for (int i = 0; i < rounds; i++) value = value * 31 + (value >>> 7) + i;
        return value;
    }

    public static void main(String[] arguments) {
        int total = 0;
        for (int i = 0; i < 20000; i++) total += scramble(10000);
        System.exit(total == 42 ? 1 : 0);
    }
}
