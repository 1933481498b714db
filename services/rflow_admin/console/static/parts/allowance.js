// Whether an allowance means "no limit". The ledger adds up amounts in the browser, so the API cannot always say.
// A test holds this equal to `is_unlimited` in rflow_engine/sends/calls.py.
export const isUnlimited = (allowance) => BigInt(allowance) >= 2n ** 128n - 1n || BigInt(allowance) === 2n ** 96n - 1n;
