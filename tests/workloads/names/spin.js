function scramble(rounds) {
    let value = 1;
    for (let i = 0; i < rounds; i++) value = (value * 31 + i) | 0; // at scramble
    return value;
}

%PrepareFunctionForOptimization(scramble);
scramble(10);
%OptimizeFunctionOnNextCall(scramble);
for (let i = 0; i < 200; i++) scramble(1e6);
