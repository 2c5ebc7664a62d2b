package main

type addOne struct{ x []int32 }

func (k addOne) At(i int) { k.x[i] += 1 }

// Its name at run time has uint8 in the place of this alias.
type small = byte

type count[T ~uint8 | ~int64] struct{ x []T }

func (k count[T]) At(i int) { k.x[i] = T(i) }

type metres float32
